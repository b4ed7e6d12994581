#include "pipeline/images/compare_stage.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/fail.h"

namespace tiepoint {
namespace {

struct Comparison {
  const PhotoSource* source;
  std::optional<ImageId> id;
  std::optional<PhotoContent> content;  // Empty if it is unreadable, or there was no need to know.
};

// An import without photos leaves no hash.
std::optional<Hash> KnownContent(const ImageRecord& image) {
  if (!image.origin || image.origin->content_hash == 0) return std::nullopt;
  return image.origin->content_hash;
}

class CompareStage {
 public:
  CompareStage(Job& job, const std::vector<PhotoSource>& photos)
      : job_(job), images_(job.scene.images) {
    std::unordered_map<std::string_view, ImageId> ids;
    for (const auto& [id, image] : images_) ids.emplace(image.name, id);
    for (const PhotoSource& source : photos) {
      Comparison& file = files_.emplace_back(Comparison{&source, {}, source.content});
      const auto known = ids.find(source.name);
      if (known == ids.end()) continue;
      file.id = known->second;
      const std::optional<ImageOrigin>& origin = images_.at(known->second).origin;
      if (!file.content && origin && origin->file_stamp == source.stamp)
        file.content = {origin->content_hash, origin->mask_hash};
    }
  }

  std::vector<PhotoTask> Run() {
    Read([](const Comparison& file) { return file.id.has_value(); });
    const std::map<ImageId, std::string> names = FollowRenames();
    std::vector<PhotoTask> tasks;
    for (const Comparison& file : files_) {
      if (!file.id || NeedsFeatures(file, *file.id)) tasks.push_back({file.source, file.id});
    }
    RequireNoLoss();
    Store(names);
    return tasks;
  }

 private:
  template <class Wanted>
  void Read(const Wanted& is_wanted) {
    std::vector<Comparison*> unread;
    for (Comparison& file : files_) {
      if (!file.content && is_wanted(file)) unread.push_back(&file);
    }
    ParallelFor(unread.size(), job_.threads, [&](std::size_t i) {
      job_.ThrowIfStopped();
      try {
        const PhotoBytes bytes(*unread[i]->source);
        unread[i]->content = {bytes.content_hash(), bytes.mask_hash()};
      } catch (const Error&) {
        unread[i]->content.reset();  // Extraction will meet the same cause, and report it.
      }
    });
  }

  bool HoldsOtherContent(const Comparison& file) const {
    const std::optional<Hash> known = file.id ? KnownContent(images_.at(*file.id)) : std::nullopt;
    return known && file.content && file.content->photo != known;
  }

  bool IsOnlyUnlisted(const ImageRecord& image) const {
    std::error_code unreachable;
    return !job_.settings.image_list.empty() &&
           std::filesystem::exists(job_.photo_folder / image.name, unreachable);
  }

  // By their content: the images that are no longer under their names.
  std::multimap<Hash, ImageId> DisplacedImages() const {
    std::map<ImageId, const Comparison*> file_of;
    for (const Comparison& file : files_) {
      if (file.id) file_of.emplace(*file.id, &file);
    }
    std::multimap<Hash, ImageId> displaced;
    for (const auto& [id, image] : images_) {
      const std::optional<Hash> content = KnownContent(image);
      const auto file = file_of.find(id);
      if (content &&
          (file != file_of.end() ? HoldsOtherContent(*file->second) : !IsOnlyUnlisted(image)))
        displaced.emplace(*content, id);
    }
    return displaced;
  }

  // Gives each file the id of the image that has moved to it, and returns the new names.
  std::map<ImageId, std::string> FollowRenames() {
    std::multimap<Hash, ImageId> displaced = DisplacedImages();
    if (displaced.empty()) return {};
    Read([](const Comparison& file) { return !file.id; });
    std::map<ImageId, Comparison*> moves;
    for (Comparison& file : files_) {
      if (!file.content || (file.id && !HoldsOtherContent(file))) continue;
      const auto [first, end] = displaced.equal_range(file.content->photo);
      if (first != end) moves.emplace(displaced.extract(first).mapped(), &file);
    }
    // A photo that was moved over another replaces it: only a name that is being left can be taken.
    const auto is_blocked = [&](const auto& move) {
      return move.second->id && !moves.contains(*move.second->id);
    };
    while (std::erase_if(moves, is_blocked) > 0) {
    }
    for (Comparison& file : files_) {
      if (file.id && moves.contains(*file.id)) file.id.reset();
    }
    std::map<ImageId, std::string> names;
    for (const auto& [id, file] : moves) {
      file->id = id;
      names[id] = file->source->name;
    }
    return names;
  }

  static bool IsUnchanged(const Comparison& file, const ImageRecord& image) {
    return image.origin && file.content && file.content->photo == image.origin->content_hash &&
           file.content->mask == image.origin->mask_hash;
  }

  bool NeedsFeatures(const Comparison& file, ImageId id) {
    const ImageRecord& image = images_.at(id);
    if (image.HasForeignFeatures()) {
      if (job_.RedoesForeignWork()) return true;
      if (HoldsOtherContent(file)) {
        job_.progress.Warning(
            fmt::format("{} has changed, but keeps the features that another program "
                        "wrote or changed; --force redoes them",
                        image.name));
      }
      ++foreign_images_;
      return false;
    }
    if (!image.feature_count || !IsUnchanged(file, image)) return true;
    if (image.origin && job_.recipes.extraction.Accepts(image.origin->recipe))
      return !image.feature_type;
    by_options_.insert(id);
    return true;
  }

  void RequireNoLoss() const {
    if (job_.RedoesForeignWork()) return;
    const auto lost = std::ranges::count_if(job_.scene.pairs, [&](const auto& entry) {
      return entry.second.IsForeign() &&
             (by_options_.contains(entry.first.first) || by_options_.contains(entry.first.second));
    });
    if (lost == 0) return;
    Fail(
        "{}: new features would discard {} pair(s) that another program wrote or changed; give "
        "--force to do that",
        job_.request.database.string(), lost);
  }

  // So that a later change to the photo of another program's features is noticed.
  void Remember(PhotoContent content, ImageRecord& image) const {
    const Camera& camera = job_.scene.cameras.at(image.camera).camera;
    ImageOrigin origin = image.origin.value_or(
        ImageOrigin{.width = camera.width, .height = camera.height, .camera_edited = true});
    origin.content_hash = content.photo;
    origin.mask_hash = content.mask;
    image.origin = origin;
  }

  void Store(const std::map<ImageId, std::string>& names) {
    if (foreign_images_ > 0) {
      job_.progress.Notice(
          fmt::format("{} image(s) keep the features that another program wrote or "
                      "changed, whatever the options and masks; --force redoes them",
                      foreign_images_));
    }
    for (const auto& [id, name] : names) images_.at(id).name = name;
    job_.done.images_renamed = names.size();
    if (!names.empty()) job_.writer.Post([names](Connection& db) { RenameImages(db, names); });
    for (const Comparison& file : files_) {
      if (!file.id) continue;
      ImageRecord& image = images_.at(*file.id);
      if (file.content && image.feature_count && !KnownContent(image))
        Remember(*file.content, image);
      if (!image.origin || !IsUnchanged(file, image)) continue;
      if (std::exchange(image.origin->file_stamp, file.source->stamp) == file.source->stamp)
        continue;
      job_.writer.Post([id = *file.id, image](Connection& db) { WriteImage(db, id, image); });
    }
  }

  Job& job_;
  std::map<ImageId, ImageRecord>& images_;
  std::vector<Comparison> files_;
  std::set<ImageId> by_options_;  // Those whose features only an option has put out of date.
  std::size_t foreign_images_ = 0;
};

}  // namespace

std::vector<PhotoTask> ComparePhotos(Job& job, const std::vector<PhotoSource>& photos) {
  return CompareStage(job, photos).Run();
}

}  // namespace tiepoint
