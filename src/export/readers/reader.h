#pragma once

// Features and raw matches that other programs made.

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fail.h"
#include "database/keypoint_blob.h"

namespace tiepoint {

constexpr std::size_t kMaxImportedFeatures = 1'000'000;  // This is for each image.

struct ForeignImage {
  KeypointBlob keypoints;                   // In COLMAP's conventions.
  std::vector<SiftDescriptor> descriptors;  // Empty unless they are like SIFT's.
  std::optional<std::pair<int, int>> size;  // Width and height, if the format has them.
};

// Zeros are what tools write where a format demands descriptors and they have none.
inline std::vector<SiftDescriptor> UnlessAllZero(std::vector<SiftDescriptor> descriptors) {
  if (std::ranges::count(descriptors, SiftDescriptor{}) == std::ssize(descriptors))
    descriptors.clear();
  return descriptors;
}

struct ForeignPair {
  // Throws unless the matches fit an image with `count` features on that side.
  void RequireWithin(std::uint32_t Match::* side, std::size_t count) const {
    for (const Match& match : matches) {
      if (match.*side < count) continue;
      Fail("{}: a match names feature {} of {}, which has {}, counted from 0", where, match.*side,
           side == &Match::first ? first : second, count);
    }
  }

  std::string where;  // The file, and the place in it.
  std::string first;
  std::string second;
  Matches matches;                              // Best first, if the format says which those are.
  std::optional<std::size_t> first_count = {};  // Of its features, if the format says.
};

// Every failure throws an Error that names the file.
class ForeignReader {
 public:
  virtual ~ForeignReader() = default;

  virtual std::vector<std::string> ImageNames() const = 0;
  virtual ForeignImage Read(const std::string& name) const = 0;
  virtual void ForEachPair(const std::function<void(ForeignPair)>& visit) const = 0;
};

// To add a format: define one of these in a file of this folder, and list it in reader.cc.
struct ImportFormat {
  std::string_view name;
  std::unique_ptr<ForeignReader> (*open)(const std::filesystem::path& folder);
  std::string_view matches_file;  // In words.
};

std::vector<std::string_view> ImportFormats();

// Throws an OptionError if there is none.
const ImportFormat& ImportFormatNamed(std::string_view name);

// Reads a list as COLMAP's matches_importer takes it, a pair at a time. `is_name` tells the names
// that look like numbers.
void ForEachListedPair(const std::filesystem::path& file,
                       const std::function<bool(std::string_view)>& is_name,
                       const std::function<void(ForeignPair)>& visit);

}  // namespace tiepoint
