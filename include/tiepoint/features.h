#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/error.h"

namespace tiepoint {

// A feature's position, scale and angle. The first two are in pixels of the full-size image, where
// the top-left pixel's centre is (0.5, 0.5) and y points down.
struct Keypoint {
  float x = 0;
  float y = 0;
  // The sigma of the Gaussian at which the feature was found, or 0 if that is unknown.
  float scale = 0;
  // The feature's orientation, in radians from +x towards +y.
  float angle = 0;

  bool operator==(const Keypoint&) const = default;
};

// The method that made a set of features. Only features of one type match. Learned features come
// from an extractor of the caller's.
enum class FeatureType : std::uint8_t { kSift, kSurf, kLearned };

// The type of the numbers in a descriptor.
enum class ElementType : std::uint8_t { kUint8, kInt8 };

// How one feature type's descriptors lie in memory.
struct DescriptorLayout {
  ElementType element;
  // The number of elements in a descriptor.
  int width;
  // Whether one more byte follows the elements, with a sign of 1 or -1. Only equal signs match.
  bool has_sign;

  constexpr std::size_t row_bytes() const { return width + (has_sign ? 1 : 0); }
};

// The numbers of elements in a SIFT, a SURF and a quantised learned descriptor.
constexpr int kSiftSize = 128;
constexpr int kSurfSize = 64;
constexpr int kLearnedSize = 127;

// The layout of each feature type, in the order of FeatureType.
constexpr std::array<DescriptorLayout, 3> kDescriptorLayouts{{
    {.element = ElementType::kUint8, .width = kSiftSize, .has_sign = false},
    {.element = ElementType::kInt8, .width = kSurfSize, .has_sign = true},
    {.element = ElementType::kInt8, .width = kLearnedSize, .has_sign = false},
}};

constexpr const DescriptorLayout& LayoutOf(FeatureType type) {
  return kDescriptorLayouts.at(static_cast<std::size_t>(type));
}

// A SIFT descriptor has its elements in COLMAP's order, and a Euclidean length of about 512.
using SiftDescriptor = std::array<std::uint8_t, kSiftSize>;

struct SurfDescriptor {
  // The sums of dx, dy, |dx| and |dy| for each of 4x4 regions, row by row. They run from -127 to
  // 127, and have a Euclidean length of about 256.
  std::array<std::int8_t, kSurfSize> values;
  // The sign of the Laplacian is 1 for a dark blob, and -1 for a bright one.
  std::int8_t laplacian_sign;

  bool operator==(const SurfDescriptor&) const = default;
};

// A float descriptor as QuantiseDescriptors() encodes it. Each element mixes all of its values.
using LearnedDescriptor = std::array<std::int8_t, kLearnedSize>;

// Each overload names the feature type that one kind of descriptor belongs to.
constexpr FeatureType FeatureTypeOf(const SiftDescriptor& /*row*/) { return FeatureType::kSift; }
constexpr FeatureType FeatureTypeOf(const SurfDescriptor& /*row*/) { return FeatureType::kSurf; }
constexpr FeatureType FeatureTypeOf(const LearnedDescriptor& /*row*/) {
  return FeatureType::kLearned;
}

// An image's descriptors: a matrix with a row for each feature, tagged with their feature type.
class Descriptors {
 public:
  Descriptors() = default;

  // Makes `count` rows of zeros.
  Descriptors(FeatureType type, std::size_t count) : type_(type) { resize(count); }

  // Copies a vector of SiftDescriptor, SurfDescriptor or LearnedDescriptor.
  template <class Row>
  Descriptors(const std::vector<Row>& rows)  // NOLINT(google-explicit-constructor)
      : type_(FeatureTypeOf(Row{})),
        bytes_(reinterpret_cast<const std::uint8_t*>(rows.data()),
               reinterpret_cast<const std::uint8_t*>(rows.data() + rows.size())) {}

  FeatureType type() const { return type_; }
  const DescriptorLayout& layout() const { return LayoutOf(type_); }

  // These count rows, and work as a vector's do.
  std::size_t size() const { return bytes_.size() / layout().row_bytes(); }
  bool empty() const { return bytes_.empty(); }
  void resize(std::size_t count) { bytes_.resize(count * layout().row_bytes()); }
  void reserve(std::size_t count) { bytes_.reserve(count * layout().row_bytes()); }
  void shrink_to_fit() { bytes_.shrink_to_fit(); }

  // Returns all rows, one after another with no padding.
  std::span<const std::uint8_t> bytes() const { return bytes_; }
  std::span<std::uint8_t> bytes() { return bytes_; }

  // Returns the bytes of one row.
  std::span<const std::uint8_t> row(std::size_t index) const {
    return bytes().subspan(index * layout().row_bytes(), layout().row_bytes());
  }

  // Returns the rows as one of those three types. Throws if they are of another type.
  template <class Row>
  std::span<const Row> As() const {
    RequireRowsOf<Row>();
    return {reinterpret_cast<const Row*>(bytes_.data()), bytes_.size() / sizeof(Row)};
  }
  template <class Row>
  std::span<Row> As() {
    RequireRowsOf<Row>();
    return {reinterpret_cast<Row*>(bytes_.data()), bytes_.size() / sizeof(Row)};
  }

  bool operator==(const Descriptors&) const = default;

 private:
  template <class Row>
  void RequireRowsOf() const {
    static_assert(sizeof(Row) == LayoutOf(FeatureTypeOf(Row{})).row_bytes());
    if (type_ != FeatureTypeOf(Row{})) throw Error("the descriptors are of another feature type");
  }

  FeatureType type_ = FeatureType::kSift;
  std::vector<std::uint8_t> bytes_;
};

// A view of float descriptors that the caller owns, row after row with no padding.
struct FloatDescriptorView {
  const float* data = nullptr;
  std::size_t count = 0;
  // The number of values in a descriptor, from 1 to 128.
  std::size_t width = 0;
  // This is true if `data` points into the memory of a CUDA device.
  bool on_gpu = false;
};

// An image's features. Row i of the descriptors belongs to keypoint i.
struct Features {
  std::vector<Keypoint> keypoints;
  Descriptors descriptors;

  bool operator==(const Features&) const = default;
};

// A feature of the first image and one of the second, by their indices.
struct Match {
  std::uint32_t first = 0;
  std::uint32_t second = 0;

  bool operator==(const Match&) const = default;
};

using Matches = std::vector<Match>;

}  // namespace tiepoint
