#pragma once

#include <map>

#include "export/reader.h"
#include "pipeline/job.h"

namespace tiepoint {

// Another program's features and raw matches, on their way into a database.
class Import {
 public:
  // Reads all of the source once, so that a mistake in it touches nothing.
  explicit Import(const Request& request);

  // Throws, before it writes, if that would replace other features without `force`.
  void Store(Job& job);

 private:
  struct Image {
    ImageOrigin origin;
    std::size_t feature_count = 0;
    std::optional<GpsFix> gps;
    std::optional<std::pair<int, int>> stated_size;
    ImageId id = 0;
  };

  void CheckPairs();
  std::filesystem::path FindPhotos(Job& job) const;
  static void ReadPhoto(const std::filesystem::path& photos, const std::string& name, Image& image);
  void StoreImage(Job& job, const std::string& name, Image& image) const;
  void StorePair(Job& job, ForeignPair pair) const;

  std::unique_ptr<ForeignReader> reader_;
  std::vector<std::string> names_;  // In natural order.
  std::map<std::string, Image> images_;
};

}  // namespace tiepoint
