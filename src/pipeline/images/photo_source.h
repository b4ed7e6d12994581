#pragma once

// The photos that a job is to use, each with its mask.

#include <filesystem>
#include <string>
#include <vector>

#include "base/hash.h"
#include "base/memory_semaphore.h"
#include "base/name_list.h"
#include "database/images.h"
#include "image/photo.h"
#include "image/photo_folder.h"
#include "pipeline/options/settings.h"

namespace tiepoint {

// The hashes of a photo's file and its mask's.
struct PhotoFileHashes {
  Hash photo = 0;
  // This is 0 if the photo has no mask.
  Hash mask = 0;

  bool operator==(const PhotoFileHashes&) const = default;
};

// A photo's files. Its name is its path within the photo folder.
struct PhotoSource {
  std::string name;
  std::filesystem::path photo;
  // This is empty if the photo has no mask.
  std::filesystem::path mask = {};
  std::int64_t size_bytes = 0;
  // This stands for the two files' sizes and times. While it stays the same, neither needs reading.
  Hash file_stamp = 0;
  // This is set if a shard has already hashed the files.
  std::optional<PhotoFileHashes> content = {};
};

// A photo to work on, with the id of its image if the database has one.
struct PhotoExtractionTask {
  const PhotoSource* source;
  std::optional<ImageId> id;
};

// All that a look at a photo folder has found.
struct PhotoFolderListing {
  // These are in natural name order.
  std::vector<PhotoSource> photos;
  std::vector<SkippedFile> unreadable;
  // These links were not followed, each for the cause given.
  std::vector<SkippedFile> passed_links;
  // This counts the files that are no photos, or are not in the image list.
  std::size_t other_files = 0;
  std::vector<std::string> unused_masks;
  // These are the exact names that the image list has, if there is one.
  std::set<std::string> listed_names = {};
  // This says why the masks cannot be the ones that were meant, and is empty otherwise.
  std::string mask_problem = {};
};

// Lists the photos in a folder that the options select, each with its mask. `images` are those that
// `database` holds. Throws if the folder or the image list cannot be read. A caller that has
// just scanned the folder passes its `scan`, and so spares a second walk.
PhotoFolderListing FindPhotoSources(const std::filesystem::path& folder,
                                    const PhotoSelectionOptions& options,
                                    const std::filesystem::path& database,
                                    const std::map<ImageId, ImageRecord>& images,
                                    const PhotoFolderScan* scan = nullptr);

// Drops the photos that are not in the list. Throws if it has a name that is neither a photo's nor
// one of the `images`.
void KeepPhotosInImageList(const ImageList& list, const std::filesystem::path& folder,
                           const std::map<ImageId, ImageRecord>& images,
                           PhotoFolderListing& sources);

// In the rest of this file, errors hold the cause, and name the mask but not the photo.

// Returns the hashes of the photo's and the mask's files. It reads them in little memory, unless
// their stamp shows that they are as `origin` has them.
PhotoFileHashes FileHashesOf(const PhotoSource& source, const std::optional<ImageOrigin>& origin);

struct DecodedPhoto {
  // The photo's opacity includes its mask.
  Photo photo;
  // This has all that the files tell, and nothing about features.
  ImageOrigin origin;
};

// Reads and decodes photos on any number of threads, with no more at once than fit a budget.
class PhotoReader {
 public:
  explicit PhotoReader(std::size_t memory_bytes) : semaphore_(memory_bytes) {}

  // Decodes a photo and applies its mask. Running out of memory is an Error too, if it happens
  // again with no other photo being decoded.
  DecodedPhoto Read(const PhotoSource& source);

 private:
  MemorySemaphore semaphore_;
};

// Returns the photo's mask alone, at the size of its stored pixels.
GreyImage ReadMask(const PhotoSource& source, const ImageOrigin& origin);

}  // namespace tiepoint
