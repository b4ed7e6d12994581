#pragma once

// The photos that a job is to use, each with its mask.

#include <filesystem>
#include <string>
#include <vector>

#include "base/hash.h"
#include "image/photo.h"
#include "image/photo_folder.h"
#include "pipeline/job/job.h"

namespace tiepoint {

struct PhotoContent {
  Hash photo;
  Hash mask;
};

struct PhotoSource {
  std::string name;
  std::filesystem::path photo;
  std::filesystem::path mask;  // Empty if it has none.
  std::int64_t size_bytes;
  Hash stamp;  // While this stays the same, neither file needs reading.
  std::optional<PhotoContent> content = {};  // If a shard has read them.
};

struct PhotoSources {
  std::vector<PhotoSource> photos;  // In natural name order.
  std::vector<SkippedFile> unreadable;
  std::vector<SkippedFile> passed_links;
  std::size_t other_files = 0;
  std::vector<std::string> unused_masks;
};

// Throws if the folder, the masks or the image list cannot be read.
PhotoSources FindPhotoSources(const Job& job);

// Its files, read. Errors hold the cause, and name the mask but not the photo.
class PhotoBytes {
 public:
  explicit PhotoBytes(const PhotoSource& source);

  Hash content_hash() const { return HashOf(photo_); }
  Hash mask_hash() const { return source_.mask.empty() ? 0 : HashOf(mask_); }

  // The mask, scaled to the photo, becomes part of the opacity.
  Photo Decode() const;

 private:
  const PhotoSource& source_;
  std::string photo_;
  std::string mask_;
};

}  // namespace tiepoint
