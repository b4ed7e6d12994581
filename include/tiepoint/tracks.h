#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace tiepoint {

// The observations of a scene's tracks, as arrays with an element for each observation. A track is
// a point of the scene as two or more images show it, with one keypoint in each. The observations
// are sorted by track, and then by image.
struct TrackObservations {
  // Tracks are numbered from 0.
  std::vector<std::uint32_t> track;
  // This is an index into Database::ImageNames(), or into the names of a Model.
  std::vector<std::uint32_t> image;
  // This is an index into the image's features. Of a keypoint with several orientations, it is the
  // first.
  std::vector<std::uint32_t> feature;
  // This is the keypoint's x and y.
  std::vector<std::array<float, 2>> xy;
};

}  // namespace tiepoint
