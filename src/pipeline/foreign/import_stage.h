#pragma once

#include <map>

#include "export/readers/reader.h"
#include "pipeline/images/photo_source.h"
#include "pipeline/job/job.h"

namespace tiepoint {

// Another program's features and raw matches, on their way into a database.
class Import {
 public:
  // Reads all of the source once, so that a mistake in it touches nothing.
  Import(const Request& request, Progress& progress);

  // If it brings matches and all images, the rule becomes "list". Otherwise the next `match` would
  // go on to all pairs, perhaps without descriptors.
  void SettlePairingRule(Connection& db);

  // Throws, before it writes, if that would replace other work without `force`.
  void Store(Job& job);

 private:
  struct Image {
    ImageOrigin origin;
    std::size_t feature_count = 0;
    std::pair<float, float> reach;  // The largest x and y of its keypoints.
    std::optional<std::pair<int, int>> stated_size;
    PhotoMetadata metadata;
    std::string name;        // It is spelt as the database or the photo folder spells it.
    ImageId id = 0;          // 0 until the database has it.
    bool is_stored = false;  // With these very features.
  };

  // Retrieval often lists a pair both ways round. The listing with more matches counts.
  struct Listing {
    std::size_t number = 0;
    std::size_t matches = 0;
  };

  void CheckPairs(Progress& progress);
  void ForEachPair(const std::function<void(ImagePair, Matches)>& visit) const;
  void RequireNoLoss(Job& job) const;
  void ReadPhotos(Job& job);
  static void ReadPhoto(const std::filesystem::path& photo, PhotoReader& reader, Image& image);
  void StoreImages(Job& job);

  std::unique_ptr<ForeignReader> reader_;
  std::vector<std::string> names_;  // In natural order.
  std::map<std::string, Image> images_;
  std::map<std::pair<std::string, std::string>, Listing> pairs_;
  bool changes_rule_ = false;
};

}  // namespace tiepoint
