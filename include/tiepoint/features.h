#pragma once

#include <array>
#include <cstdint>
#include <variant>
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

enum class FeatureType : std::uint8_t { kSift, kSurf };

constexpr int kSiftSize = 128;

// In COLMAP's element order, with a Euclidean length of about 512.
using SiftDescriptor = std::array<std::uint8_t, kSiftSize>;

constexpr int kSurfSize = 64;

struct SurfDescriptor {
  // From -127 to 127, with a Euclidean length of about 256. For each of 4x4 regions, row by
  // row: the sums of dx, dy, |dx| and |dy|.
  std::array<std::int8_t, kSurfSize> values;
  std::int8_t laplacian_sign;  // 1 for a dark blob, -1 for a bright one. Only equal signs match.

  bool operator==(const SurfDescriptor&) const = default;
};

// In the order of FeatureType.
using Descriptors = std::variant<std::vector<SiftDescriptor>, std::vector<SurfDescriptor>>;

// One descriptor for each keypoint.
struct Features {
  std::vector<Keypoint> keypoints;
  Descriptors descriptors;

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
