#include "pipeline/images/mask_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/file_name_index.h"
#include "base/unicode.h"
#include "image/photo_names.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

fs::path WithoutExtension(fs::path name) { return name.replace_extension(); }

// Finds each photo's mask by its name. It does not scan the folder, since links may well lead many
// photos to one mask.
class MaskFinder {
 public:
  MaskFinder(const fs::path& masks, const std::vector<PhotoSource>& photos)
      : mask_file_or_folder_(masks), is_mask_folder_(fs::is_directory(masks)), index_(masks) {
    for (const PhotoSource& source : photos) {
      photo_name_stems_.insert(ToNfc(source.name));
      photo_name_stems_.insert(ToNfc(WithoutExtension(source.name).native()));
    }
  }

  // The mask of x/y/a.jpg is x/y/a.jpg.png or else x/y/a.png. Without either it is that of the
  // nearest folder, x/y.png or else x.png, unless a photo has that folder's name.
  fs::path MaskOf(const std::string& name) {
    if (!is_mask_folder_) return mask_file_or_folder_;
    for (const fs::path& stem : {fs::path(name), WithoutExtension(name)}) {
      if (fs::path mask = MaskWithStem(stem); !mask.empty()) return mask;
    }
    for (fs::path folder = fs::path(name).parent_path(); folder.has_filename();
         folder = folder.parent_path()) {
      if (photo_name_stems_.contains(ToNfc(folder.native()))) continue;
      if (fs::path mask = MaskWithStem(folder); !mask.empty()) return mask;
    }
    return {};
  }

 private:
  // A mask may have any image's extension. Another letter case will do, unless that is how another
  // photo is named.
  fs::path MaskWithStem(const fs::path& stem) {
    const std::string wanted = ToNfc(stem.native());
    const auto stem_of = [](const fs::path& file) {
      return ToNfc(WithoutExtension(file).native());
    };
    std::vector<fs::path> files = index_.FindWithAnyExtension(stem);
    std::erase_if(files, [&](const fs::path& file) {
      return ClassifyFileName(file) != PhotoStatusByExtension::kImage ||
             (stem_of(file) != wanted && photo_name_stems_.contains(stem_of(file)));
    });
    if (files.empty()) return {};
    return mask_file_or_folder_ / std::ranges::min(files, {}, [&](const fs::path& file) {
             return std::tuple(stem_of(file) != wanted,
                               CaseFolded(file.extension().native()) != ".png", file);
           });
  }

  fs::path mask_file_or_folder_;
  bool is_mask_folder_;
  FileNameIndex index_;
  std::set<std::string> photo_name_stems_;
};

// Returns an error message if a folder where photos had their masks is now empty, as when a disk is
// not mounted.
std::string WhyMasksSeemLost(const fs::path& masks, const std::map<ImageId, ImageRecord>& images) {
  constexpr int kMaxMasksPlausiblyDeletedByHand = 2;
  std::map<fs::path, int> masked_in;
  for (const auto& [id, image] : images) {
    if (image.mask_path_override || !image.origin || image.origin->mask_hash == 0) continue;
    for (fs::path folder = image.name; !folder.empty();) {
      folder = folder.parent_path();
      ++masked_in[folder];
    }
  }
  for (const auto& [folder, count] : masked_in) {
    if (!folder.empty() && count <= kMaxMasksPlausiblyDeletedByHand) continue;
    const fs::path mask_folder = folder.empty() ? masks : masks / folder;
    if (!fs::is_directory(mask_folder) || !fs::is_empty(mask_folder)) continue;
    return fmt::format(
        "{}: it is empty, but {} photo(s) had their masks there; put them back, or {}",
        mask_folder.string(), count, folder.empty() ? "give --reset masks" : "remove the folder");
  }
  return {};
}

// Lists the masks that no photo uses, and notes a problem if that is all of them. `used` has the
// canonical paths of the masks that photos got.
void FindUnusedMasks(const fs::path& masks, const fs::path& database,
                     const std::set<fs::path>& used, PhotoFolderListing& sources) {
  for (const PhotoFile& mask : ScanPhotoFolder(masks, {}, database).photos) {
    if (!used.contains(fs::canonical(masks / mask.name))) sources.unused_masks.push_back(mask.name);
  }
  if (!used.empty() || sources.photos.empty() || fs::is_empty(masks)) return;
  sources.mask_problem = fmt::format(
      "{0}: none of its files is the mask of a photo; that of {1} would be {1}.png or {2}.png",
      masks.string(), sources.photos.front().name,
      WithoutExtension(sources.photos.front().name).string());
}

}  // namespace

void AttachMasks(const fs::path& masks, const fs::path& database,
                 const std::map<ImageId, ImageRecord>& images, PhotoFolderListing& sources) {
  std::map<std::string_view, fs::path> mask_path_override;
  for (const auto& [id, image] : images) {
    if (image.mask_path_override) mask_path_override.emplace(image.name, *image.mask_path_override);
  }
  std::map<fs::path, MaskFinder> finders;
  std::set<fs::path> used;
  for (PhotoSource& source : sources.photos) {
    const auto own = mask_path_override.find(source.name);
    const fs::path& its_masks = own != mask_path_override.end() ? own->second : masks;
    if (its_masks.empty()) continue;
    MaskFinder& finder = finders.try_emplace(its_masks, its_masks, sources.photos).first->second;
    source.mask = finder.MaskOf(source.name);
    std::error_code dangling;
    if (!source.mask.empty()) used.insert(fs::canonical(source.mask, dangling));
  }
  if (fs::is_directory(masks)) {
    sources.mask_problem = WhyMasksSeemLost(masks, images);
    FindUnusedMasks(masks, database, used, sources);
  }
  for (const auto& [path, finder] : finders) {
    if (fs::exists(path)) continue;
    sources.mask_problem = fmt::format(
        "{}: no such file or folder; give --masks again, or --reset masks", path.string());
  }
}

}  // namespace tiepoint
