#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tiepoint/api.h"
#include "tiepoint/camera.h"
#include "tiepoint/gps.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

// Reads a database of Tiepoint's or of COLMAP's, as it was when opened. Until it is destroyed, a
// job may find the file in use. Threads may share one. An unknown name is an Error.
class TIEPOINT_API Database {
 public:
  explicit Database(const std::filesystem::path& file);
  Database(Database&&) noexcept;
  Database& operator=(Database&&) noexcept;
  ~Database();

  // Both in natural order, as are the two names of a pair.
  std::vector<std::string> ImageNames() const;
  std::vector<std::pair<std::string, std::string>> VerifiedPairs() const;

  Camera CameraOf(const std::string& image) const;
  std::optional<GpsFix> GpsOf(const std::string& image) const;

  // Without descriptors if they are neither SIFT's nor SURF's.
  Features FeaturesOf(const std::string& image) const;

  // From `first` to `second`. Empty if the pair was not matched, or not verified.
  Matches MatchesOf(const std::string& first, const std::string& second) const;
  TwoViewGeometry GeometryOf(const std::string& first, const std::string& second) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tiepoint
