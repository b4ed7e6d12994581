#include "pipeline/images/compare_stage.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/fail.h"
#include "base/unicode.h"
#include "pipeline/images/reread_stage.h"
#include "pipeline/images/shoot_check.h"

namespace tiepoint {
namespace {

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
      const auto known = ids.extract(source.name);
      files_.push_back({{&source, known ? std::optional(known.mapped()) : std::nullopt}, {}});
    }
    // A copy between macOS and another system may spell a name's accents otherwise.
    std::unordered_map<std::string, ImageId> unclaimed;
    for (const auto& [name, id] : ids) {
      if (!IsStillThere(images_.at(id))) unclaimed.emplace(Composed(name), id);
    }
    for (ComparedPhoto& file : files_) {
      if (file.id || unclaimed.empty()) continue;
      if (const auto known = unclaimed.extract(Composed(file.source->name)))
        file.id = known.mapped();
    }
  }

  Comparison Run() {
    Read([](const ComparedPhoto& file) { return file.id.has_value(); });
    FollowRenames();
    Comparison comparison{.tasks = {},
                          .is_second_folder = IdentifyShoot(job_, files_) == Shoot::kSecondFolder};
    std::vector<const ComparedPhoto*> to_reread;
    for (const ComparedPhoto& file : files_) {
      if (!file.id || NeedsFeatures(file, *file.id)) {
        comparison.tasks.push_back(file);
      } else if (NeedsRereading(file, images_.at(*file.id))) {
        to_reread.push_back(&file);
      }
    }
    RequireNoLoss();
    RequireComparableFeatures();
    StoreNamesAndStamps();
    std::ranges::copy(RereadPhotos(job_, to_reread), std::back_inserter(comparison.tasks));
    std::ranges::sort(comparison.tasks, {}, &PhotoTask::source);
    return comparison;
  }

 private:
  template <class Wanted>
  void Read(const Wanted& is_wanted) {
    std::vector<ComparedPhoto*> unread;
    for (ComparedPhoto& file : files_) {
      if (!file.content && is_wanted(file)) unread.push_back(&file);
    }
    ParallelFor(unread.size(), job_.threads, [&](std::size_t i) {
      job_.ThrowIfStopped();
      try {
        const std::optional<ImageId> id = unread[i]->id;
        unread[i]->content =
            ContentOf(*unread[i]->source, id ? images_.at(*id).origin : std::nullopt);
      } catch (const Error&) {
        unread[i]->content.reset();  // Decoding will meet the same cause, and report it.
      }
    });
  }

  bool HoldsOtherContent(const ComparedPhoto& file) const {
    return file.id && file.HasChanged(images_.at(*file.id));
  }

  // A photo that the job was not given may only be unlisted, or in another subfolder.
  bool IsStillThere(const ImageRecord& image) const {
    std::error_code unreachable;
    return std::filesystem::exists(job_.photo_folder / image.name, unreachable);
  }

  // By their content: the images that are no longer under their names.
  std::multimap<Hash, ImageId> DisplacedImages() const {
    std::map<ImageId, const ComparedPhoto*> file_of;
    for (const ComparedPhoto& file : files_) {
      if (file.id) file_of.emplace(*file.id, &file);
    }
    std::multimap<Hash, ImageId> displaced;
    for (const auto& [id, image] : images_) {
      const std::optional<Hash> content = KnownContent(image);
      const auto file = file_of.find(id);
      if (content &&
          (file != file_of.end() ? HoldsOtherContent(*file->second) : !IsStillThere(image)))
        displaced.emplace(*content, id);
    }
    return displaced;
  }

  // Gives each file the id of the image that has moved to it.
  void FollowRenames() {
    std::multimap<Hash, ImageId> displaced = DisplacedImages();
    if (displaced.empty()) return;
    Read([](const ComparedPhoto& file) { return !file.id; });
    std::map<ImageId, ComparedPhoto*> moves;
    for (ComparedPhoto& file : files_) {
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
    for (ComparedPhoto& file : files_) {
      if (file.id && moves.contains(*file.id)) file.id.reset();
    }
    for (const auto& [id, file] : moves) file->id = id;
  }

  static bool IsUnchanged(const ComparedPhoto& file, const ImageRecord& image) {
    return image.origin && file.content && file.content->photo == image.origin->content_hash &&
           file.content->mask == image.origin->mask_hash;
  }

  bool NeedsFeatures(const ComparedPhoto& file, ImageId id) {
    const ImageRecord& image = images_.at(id);
    if (image.HasForeignFeatures()) {
      foreign_images_ += job_.RedoesForeignWork() ? 0 : 1;
      return job_.RedoesForeignWork();
    }
    if (!image.feature_count || !IsUnchanged(file, image)) return true;
    if (image.origin && image.origin->recipe == job_.recipes.extraction) return !image.feature_type;
    by_options_.insert(id);
    return true;
  }

  static bool NeedsRereading(const ComparedPhoto& file, const ImageRecord& image) {
    return !image.origin || !IsUnchanged(file, image) ||
           image.origin->reading_revision < kReadingRevision;
  }

  // A job that adds photos leaves the others as they are, and they must match the new ones.
  void RequireComparableFeatures() const {
    if (!job_.request.colmap.adds_photos) return;
    for (const auto& [id, image] : images_) {
      if (!image.origin || image.left_out || by_options_.contains(id) ||
          job_.recipes.AreComparable(image.origin->recipe, job_.recipes.extraction)) {
        continue;
      }
      Fail(
          "{}: {} has descriptors of another type or normalisation, which would match none of "
          "these photos'",
          job_.request.database.string(), image.name);
    }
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

  void StoreNamesAndStamps() {
    if (foreign_images_ > 0) {
      job_.progress.Notice(
          fmt::format("{} image(s) keep the features that another program wrote or "
                      "changed, whatever the options; --force redoes them",
                      foreign_images_));
    }
    std::map<ImageId, std::string> names;
    for (const ComparedPhoto& file : files_) {
      if (file.id && images_.at(*file.id).name != file.source->name)
        names[*file.id] = images_.at(*file.id).name = file.source->name;
    }
    job_.done.images_renamed = names.size();
    if (!names.empty()) job_.writer.Post([names](Connection& db) { RenameImages(db, names); });
    for (const ComparedPhoto& file : files_) {
      if (!file.id) continue;
      ImageRecord& image = images_.at(*file.id);
      if (!image.origin || !IsUnchanged(file, image)) continue;
      if (std::exchange(image.origin->file_stamp, file.source->stamp) == file.source->stamp)
        continue;
      job_.writer.Post([id = *file.id, image](Connection& db) { WriteImage(db, id, image); });
    }
  }

  Job& job_;
  std::map<ImageId, ImageRecord>& images_;
  std::vector<ComparedPhoto> files_;
  std::set<ImageId> by_options_;  // Those whose features only an option has put out of date.
  std::size_t foreign_images_ = 0;
};

}  // namespace

bool ComparedPhoto::HasChanged(const ImageRecord& image) const {
  const std::optional<Hash> known = KnownContent(image);
  return known && content && content->photo != known;
}

Comparison ComparePhotos(Job& job, const std::vector<PhotoSource>& photos) {
  return CompareStage(job, photos).Run();
}

}  // namespace tiepoint
