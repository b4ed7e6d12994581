#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace tiepoint {

// In pixels of the full-size image: the top-left pixel's centre is (0.5, 0.5) and y points down.
struct Keypoint {
  float x = 0;
  float y = 0;
  float scale = 0;  // The Gaussian's sigma; 0 if unknown.
  float angle = 0;  // Radians from +x towards +y.

  bool operator==(const Keypoint&) const = default;
};

constexpr int kDescriptorSize = 128;
constexpr int kDescriptorNorm = 512;

// In COLMAP's element order, with a Euclidean length of about kDescriptorNorm.
using Descriptor = std::array<std::uint8_t, kDescriptorSize>;

// One descriptor for each keypoint.
struct Features {
  std::vector<Keypoint> keypoints;
  std::vector<Descriptor> descriptors;

  bool operator==(const Features&) const = default;
};

// Indices into the features of two images.
struct Match {
  std::uint32_t first = 0;
  std::uint32_t second = 0;

  bool operator==(const Match&) const = default;
};

using Matches = std::vector<Match>;

}  // namespace tiepoint
