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
#include "tiepoint/model.h"
#include "tiepoint/tracks.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

// Reads a database of Tiepoint's or of COLMAP's, as it was when it was opened. Threads may share
// one instance. A job that writes the same file may fail as "in use" until the instance is
// destroyed. Every function that takes an image's name throws an Error if no image has it.
class TIEPOINT_API Database {
 public:
  // Opens the file read-only. Throws an Error if it is missing, or is not such a database.
  explicit Database(const std::filesystem::path& file);
  Database(Database&&) noexcept;
  Database& operator=(Database&&) noexcept;
  ~Database();

  // Returns the names of all images in natural order, in which "2.jpg" comes before "10.jpg".
  std::vector<std::string> ImageNames() const;
  // Returns the two names of each verified pair that is published. The pairs, and the names within
  // each, are in natural order.
  std::vector<std::pair<std::string, std::string>> VerifiedPairs() const;

  // Returns the image's camera, with the intrinsics that are stored now.
  Camera CameraOf(const std::string& image) const;
  // Returns where the image's photo was taken, or nothing if that is unknown.
  std::optional<GpsFix> GpsOf(const std::string& image) const;

  // Returns the image's features. The descriptors are left out unless they are of one of
  // the kinds in FeatureType.
  Features FeaturesOf(const std::string& image) const;

  // Returns a pair's raw matches, or none if it was not matched. Match::first indexes the features
  // of the image `first`, whichever way round the pair is stored.
  Matches MatchesOf(const std::string& first, const std::string& second) const;
  // Returns a pair's geometry and published inliers, from the image `first` to the image `second`.
  // The kind is kNone, and the rest is empty, unless the pair is verified.
  TwoViewGeometry GeometryOf(const std::string& first, const std::string& second) const;

  // Builds the tracks of the published inliers, and returns their observations.
  TrackObservations Tracks() const;

  // Returns a piece of the model that alignment stored, where 0 is the largest. Throws an Error if
  // there is no such piece, or if the database has changed since.
  Model StoredModel(std::size_t piece = 0) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tiepoint
