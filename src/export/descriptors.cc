#include "export/descriptors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tiepoint::exports {
namespace {

// Applies `transform_element` to each element, and scales the result to unit length.
template <class Element, std::size_t kSize>
std::array<float, kSize> TransformAndL2Normalise(const std::array<Element, kSize>& descriptor,
                                                 float (*transform_element)(float)) {
  std::array<float, kSize> values;
  std::ranges::transform(descriptor, values.begin(), transform_element);
  float squares = 0;
  for (const float value : values) squares += value * value;
  const float scale = squares > 0 ? 1 / std::sqrt(squares) : 0;
  for (float& value : values) value *= scale;
  return values;
}

float Unchanged(float value) { return value; }
float SquareRoot(float value) { return std::sqrt(value); }
float Square(float value) { return value * value; }

}  // namespace

std::vector<FloatSurfDescriptor> UnitLengthSurfDescriptorsOf(const Features& features) {
  const auto descriptors = features.descriptors.As<SurfDescriptor>();
  std::vector<FloatSurfDescriptor> rows(descriptors.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = TransformAndL2Normalise(descriptors[i].values, Unchanged);
  return rows;
}

std::vector<std::array<float, kLearnedSize + 1>> UnitLengthLearnedDescriptorsOf(
    const Features& features) {
  std::vector<std::array<float, kLearnedSize + 1>> rows;
  for (const LearnedDescriptor& descriptor : features.descriptors.As<LearnedDescriptor>()) {
    // The last value is not stored, since it makes the sum zero.
    std::array<int, kLearnedSize + 1> values{};
    std::ranges::copy(descriptor, values.begin());
    values.back() = -std::accumulate(descriptor.begin(), descriptor.end(), 0);
    rows.push_back(TransformAndL2Normalise(values, Unchanged));
  }
  return rows;
}

FloatSiftDescriptor AsRootSift(const ExportSource& source, const SiftDescriptor& descriptor) {
  return TransformAndL2Normalise(descriptor, source.is_root_sift ? Unchanged : SquareRoot);
}

FloatSiftDescriptor AsL2NormalisedSift(const ExportSource& source,
                                       const SiftDescriptor& descriptor) {
  return TransformAndL2Normalise(descriptor, source.is_root_sift ? Square : Unchanged);
}

FloatSiftDescriptor InVlFeatOrder(const FloatSiftDescriptor& descriptor) {
  FloatSiftDescriptor moved;
  for (int i = 0; i < kSiftSize; ++i) moved[i / 8 * 8 + (8 - i % 8) % 8] = descriptor[i];
  return moved;
}

SiftDescriptor QuantiseSiftDescriptor(const FloatSiftDescriptor& descriptor, float scale) {
  SiftDescriptor bytes;
  std::ranges::transform(descriptor, bytes.begin(),
                         [&](float value) { return std::min(std::lround(value * scale), 255L); });
  return bytes;
}

}  // namespace tiepoint::exports
