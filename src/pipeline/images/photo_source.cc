#include "pipeline/images/photo_source.h"

#include <sys/stat.h>

#include <set>

#include "base/fail.h"
#include "base/unicode.h"
#include "database/positions.h"
#include "image/mask.h"
#include "pipeline/images/mask_finder.h"
#include "pipeline/options/recipes.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// Returns a hash of the file's size, inode and times. The time of its last change counts because it
// cannot be set back, as `cp -p` does with that of the last write.
Hash HashOfFileSizeInodeAndTimes(const fs::path& file) {
  struct stat status{};
  stat(file.c_str(), &status);
  return HashOf(status.st_size, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

void KeepPhotosNamed(std::set<std::string> names, PhotoFolderListing& sources) {
  const auto is_unlisted = [&](const auto& file) { return !names.contains(file.name); };
  sources.other_files +=
      std::erase_if(sources.photos, is_unlisted) + std::erase_if(sources.unreadable, is_unlisted);
  sources.listed_names = std::move(names);
}

// Calls `work`, and names the mask in any error. The message is stored and reported, so it gives no
// more of the mask's path than its name.
template <class Work>
auto WithMaskNameInErrors(const PhotoSource& source, const Work& work) {
  try {
    return WithErrorSubject(fmt::format("its mask {}", source.mask.filename().string()), work);
  } catch (const UnsupportedImage& error) {
    // Callers take an UnsupportedImage to be about the photo, and may then accept it.
    throw Error(error.what());
  }
}

DecodedPhoto DecodePhotoAndApplyMask(const PhotoSource& source, MemorySemaphore& semaphore,
                                     bool takes_whole_memory_budget) {
  ImageFile photo_file(source.photo);
  std::optional<ImageFile> mask_file;
  if (!source.mask.empty()) WithMaskNameInErrors(source, [&] { mask_file.emplace(source.mask); });
  const std::size_t needed =
      photo_file.PeakDecodingMemoryBytes() + (mask_file ? mask_file->PeakDecodingMemoryBytes() : 0);
  const MemorySemaphore::Reservation reservation(semaphore,
                                                 takes_whole_memory_budget ? SIZE_MAX : needed);

  const std::string bytes = std::move(photo_file).ReadAll();
  Photo photo = DecodePhoto(bytes);
  const GreyImage& pixels = photo.pixels;
  const PhotoMetadata& metadata = photo.metadata;
  ImageOrigin origin{.file_stamp = source.file_stamp,
                     .content_hash = HashOf(bytes),
                     .width = pixels.width(),
                     .height = pixels.height(),
                     .camera_name = metadata.camera,
                     .exif_focal_px = metadata.focal_px,
                     .orientation = metadata.orientation,
                     .decoder_revision = kPhotoDecoderRevision,
                     .pixel_hash = HashOf(pixels.width(), std::span(pixels.Row(0), pixels.size()),
                                          std::span(photo.opacity.Row(0), photo.opacity.size())),
                     .gps_hash = HashOfPosition(metadata.gps),
                     .digital_zoom = metadata.digital_zoom,
                     .projection = metadata.projection,
                     .position_std_m = metadata.position_std_m,
                     .gravity = metadata.gravity};
  if (mask_file) {
    WithMaskNameInErrors(source, [&] {
      const std::string mask = std::move(*mask_file).ReadAll();
      origin.mask_hash = HashOf(mask);
      ApplyMask(DecodeMask(mask), photo);
    });
  }
  origin.masked = photo.opacity.size() > 0;
  return {std::move(photo), std::move(origin)};
}

}  // namespace

void KeepPhotosInImageList(const ImageList& list, const fs::path& folder,
                           const std::map<ImageId, ImageRecord>& images,
                           PhotoFolderListing& sources) {
  std::vector<std::string> names;
  names.reserve(sources.photos.size() + sources.unreadable.size());
  for (const PhotoSource& source : sources.photos) names.push_back(source.name);
  for (const SkippedFile& file : sources.unreadable) names.push_back(file.name);
  // A listed photo that has gone since is reported as such, and is no typing error.
  std::set<std::string> found;
  for (const std::string& name : names) found.insert(ToNfc(name));
  for (const auto& [id, image] : images) {
    if (!found.contains(ToNfc(image.name))) names.push_back(image.name);
  }
  std::set<std::string> listed;
  for (const std::size_t index : list.ImageIndices({names, fs::absolute(folder)}))
    listed.insert(names[index]);
  KeepPhotosNamed(std::move(listed), sources);
}

PhotoFolderListing FindPhotoSources(const fs::path& folder, const PhotoSelectionOptions& options,
                                    const fs::path& database,
                                    const std::map<ImageId, ImageRecord>& images,
                                    const PhotoFolderScan* scan) {
  if (IsSameFile(folder, options.masks))
    Fail("{}: the masks need a folder of their own", folder.string());
  PhotoFolderScan found =
      scan != nullptr ? *scan : ScanPhotoFolder(folder, options.masks, database);
  PhotoFolderListing sources{
      {}, std::move(found.unreadable), std::move(found.passed_links), found.other_files, {}};
  for (const PhotoFile& file : found.photos) {
    sources.photos.push_back({file.name,
                              folder / file.name,
                              {},
                              file.size_bytes,
                              HashOfFileSizeInodeAndTimes(folder / file.name)});
  }
  AttachMasks(options.masks, database, images, sources);
  for (PhotoSource& source : sources.photos) {
    if (!source.mask.empty())
      source.file_stamp = HashOf(source.file_stamp, HashOfFileSizeInodeAndTimes(source.mask));
  }
  if (!options.image_list.empty())
    KeepPhotosInImageList(ImageList(options.image_list), folder, images, sources);
  if (!options.listed_names.empty()) KeepPhotosNamed(options.listed_names, sources);
  return sources;
}

PhotoFileHashes FileHashesOf(const PhotoSource& source, const std::optional<ImageOrigin>& origin) {
  if (source.content) return *source.content;
  if (origin && origin->file_stamp == source.file_stamp)
    return {origin->content_hash, origin->mask_hash};
  const auto hash_mask = [&] { return HashOfFile(source.mask, kMaxImageFileBytes); };
  return {HashOfFile(source.photo, kMaxImageFileBytes),
          source.mask.empty() ? 0 : WithMaskNameInErrors(source, hash_mask)};
}

DecodedPhoto PhotoReader::Read(const PhotoSource& source) {
  for (const bool takes_whole_memory_budget : {false, true}) {
    try {
      return DecodePhotoAndApplyMask(source, semaphore_, takes_whole_memory_budget);
    } catch (const std::bad_alloc&) {
      continue;
    }
  }
  Fail("there is not enough memory to decode it");
}

GreyImage ReadMask(const PhotoSource& source, const ImageOrigin& origin) {
  return WithMaskNameInErrors(source, [&] {
    return ResampleMaskToPhoto(DecodeMask(ImageFile(source.mask).ReadAll()), origin.width,
                               origin.height, origin.orientation);
  });
}

}  // namespace tiepoint
