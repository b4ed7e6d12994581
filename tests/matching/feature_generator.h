#pragma once

// Random descriptors and points of every feature type, for the matcher's tests.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

#include "base/feature_types.h"
#include "matching/naive_matcher.h"
#include "matching/quantise_math.h"

namespace tiepoint::test {

constexpr float kFocalPx = 1000;

// Returns a pixel's point for a pinhole whose principal point is the origin.
inline GuidedMatchingKeypoint PointAt(float x, float y) {
  return {{x / kFocalPx, y / kFocalPx, 1}, {1 / kFocalPx, 0, 0}, {0, 1 / kFocalPx, 0}};
}

// The second image is the first moved 30 px right and 20 px down.
constexpr float kShiftX = 30;
constexpr float kShiftY = 20;

template <class Bytes>
Bytes ScaledTo(int norm, const std::array<float, sizeof(Bytes)>& values) {
  const double length =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  Bytes bytes;
  const double highest = std::numeric_limits<typename Bytes::value_type>::max();
  std::ranges::transform(values, bytes.begin(), [&](float value) {
    return std::lround(std::clamp(value * norm / length, -highest, highest));
  });
  return bytes;
}

class FeatureGenerator {
 public:
  // Returns a descriptor that is peaked as SIFT's are, with some elements above 127.
  SiftDescriptor RandomSift() {
    std::array<float, kSiftSize> values;
    for (float& value : values) value = std::pow(Uniform(), 5.0f);
    return ScaledTo<SiftDescriptor>(kSiftDescriptorNorm, values);
  }

  SiftDescriptor Near(const SiftDescriptor& original, float noise) {
    std::array<float, kSiftSize> values;
    for (int i = 0; i < kSiftSize; ++i) {
      values[i] = std::max(0.0f, original[i] + noise * (2 * Uniform() - 1));
    }
    return ScaledTo<SiftDescriptor>(kSiftDescriptorNorm, values);
  }

  // Returns a noisy copy. One in ten gets the other sign, however alike its values are.
  SurfDescriptor Near(const SurfDescriptor& original, float noise) {
    std::array<float, kSurfSize> values;
    for (int i = 0; i < kSurfSize; ++i)
      values[i] = original.values[i] + noise / 2 * (2 * Uniform() - 1);
    return {ScaledTo<decltype(original.values)>(kSurfDescriptorNorm, values),
            static_cast<std::int8_t>(noise > 5 && Below(10) == 0 ? -original.laplacian_sign
                                                                 : original.laplacian_sign)};
  }

  // Returns a noisy copy, with the zero sum that the embedding relies on.
  LearnedDescriptor Near(const LearnedDescriptor& original, float noise) {
    double values[kDescriptorSize] = {};
    for (int i = 0; i < kLearnedSize; ++i) {
      values[i] = original[i] + noise * (2 * Uniform() - 1);
    }
    const double mean = std::accumulate(values, std::end(values), 0.0) / kDescriptorSize;
    for (double& value : values) value -= mean;
    const double length = std::sqrt(std::inner_product(values, std::end(values), values, 0.0));
    int rounded[kDescriptorSize];
    RoundToZeroSum(values, kLearnedDescriptorNorm / length, rounded);
    LearnedDescriptor copy;
    std::copy_n(rounded, kLearnedSize, copy.begin());
    return copy;
  }

  template <class Descriptor>
  Descriptor Any() {
    if constexpr (std::is_same_v<Descriptor, SiftDescriptor>) {
      return RandomSift();
    } else if constexpr (std::is_same_v<Descriptor, LearnedDescriptor>) {
      return Near(LearnedDescriptor{}, 1);
    } else {
      return Near(SurfDescriptor{{}, static_cast<std::int8_t>(Below(2) * 2 - 1)}, 1);
    }
  }

  template <class Descriptor = SiftDescriptor>
  TestImageOf<Descriptor> Set(int count) {
    TestImageOf<Descriptor> set;
    for (int i = 0; i < count; ++i) {
      set.descriptors.push_back(Any<Descriptor>());
      const float x = 1000 * Uniform();
      set.points.push_back(PointAt(x, 1000 * Uniform()));
    }
    return set;
  }

  // Returns two images with counterparts of every quality, rivals and exact ties. Their last
  // features match each other.
  template <class Descriptor = SiftDescriptor>
  std::pair<TestImageOf<Descriptor>, TestImageOf<Descriptor>> Pair(int first_count,
                                                                   int second_count) {
    auto first = Set<Descriptor>(first_count);
    auto second = Set<Descriptor>(second_count);
    if (first_count == 0 || second_count == 0) return {first, second};
    const auto link = [&](int i, int j, float noise, float scatter) {
      second.descriptors[j] = Near(first.descriptors[i], noise);
      const float x = kFocalPx * first.points[i].bearing.x + kShiftX + scatter * (Uniform() - 0.5f);
      const float y = kFocalPx * first.points[i].bearing.y + kShiftY + scatter * (Uniform() - 0.5f);
      second.points[j] = PointAt(x, y);
    };
    for (int j = 0; j < second_count; ++j) {
      if (Uniform() < 0.6f) link(Below(first_count), j, 90 * Uniform(), 16);
    }
    for (auto* set : {&first, &second}) {
      const int count = static_cast<int>(set->points.size());
      for (int copies = 0; copies < count / 10; ++copies) {
        const int from = Below(count);
        const int to = copies % 2 == 0 ? Below(count) : std::min(from + 1, count - 1);
        set->descriptors[to] = set->descriptors[from];
        if (copies % 3 == 0) set->points[to] = set->points[from];
      }
    }
    first.descriptors.back() = Any<Descriptor>();
    link(first_count - 1, second_count - 1, 5, 0);
    return {first, second};
  }

  float Uniform() { return static_cast<float>(random_() >> 8) / (1 << 24); }
  int Below(int bound) { return static_cast<int>(random_() % bound); }

 private:
  std::mt19937 random_{7};
};

}  // namespace tiepoint::test
