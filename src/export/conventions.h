#pragma once

// From COLMAP's conventions to those that several other tools share.

#include <numbers>
#include <string_view>

#include "export/output.h"
#include "export/source.h"

namespace tiepoint::exports {

// Most tools put the first pixel's centre at 0, where COLMAP has 0.5.
constexpr float kHalfPixel = 0.5f;
constexpr float kDegreesPerRadian = 180 / std::numbers::pi_v<float>;

// From 0 to just below a full turn.
float PositiveAngle(float radians);

using FloatDescriptor = std::array<float, kSiftSize>;

using FloatSurf = std::array<float, kSurfSize>;

// For a format that has checked the type.
inline const std::vector<SiftDescriptor>& SiftOf(const Features& features) {
  return std::get<std::vector<SiftDescriptor>>(features.descriptors);
}

// All three have unit length.
std::vector<FloatSurf> UnitSurfOf(const Features& features);
FloatDescriptor AsRootSift(const Source& source, const SiftDescriptor& descriptor);
FloatDescriptor AsPlainSift(const Source& source, const SiftDescriptor& descriptor);

// VLFeat counts a cell's eight bins the other way round.
FloatDescriptor InVlFeatOrder(const FloatDescriptor& descriptor);

SiftDescriptor ToBytes(const FloatDescriptor& descriptor, float scale = kSiftNorm);

// A camera's parameters by their names in camera_model.cc, and 0 for those that its model lacks.
class LensTerms {
 public:
  explicit LensTerms(const Camera& camera) : camera_(camera) {}

  double operator[](std::string_view name) const;
  bool Has(std::initializer_list<std::string_view> names) const;  // Whether any is not 0.
  bool IsFisheye() const;

  // Why neither Brown's model nor OpenCV's fisheye can stand for it, or nothing.
  std::string BeyondCommonModels() const;

  // The same for a tool that fits its own radial distortion to a pinhole.
  std::string BeyondPlainLenses() const;

 private:
  const Camera& camera_;
};

// OpenMVG's and AliceVision's `stem.feat` and `stem.desc`.
void WriteRegions(Source& source, const Image& image, const std::string& stem, Output& out);

// In a pair's group, hloc's names have no slashes.
std::string HlocPairName(std::string name);

// A line "i j" for each.
void PrintMatches(const Matches& matches, Sink& file);

// OpenMVG's and Bundler's list of all pairs, by the images' places.
void PrintMatchTable(const Source& source, Sink& file);

}  // namespace tiepoint::exports
