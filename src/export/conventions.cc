#include "export/conventions.h"

#include <algorithm>
#include <cmath>

#include "geometry/camera_model.h"

namespace tiepoint::exports {
namespace {

template <class Element, std::size_t kSize>
std::array<float, kSize> UnitPower(const std::array<Element, kSize>& descriptor,
                                   float (*power)(float)) {
  std::array<float, kSize> values;
  std::ranges::transform(descriptor, values.begin(), power);
  float squares = 0;
  for (const float value : values) squares += value * value;
  const float scale = squares > 0 ? 1 / std::sqrt(squares) : 0;
  for (float& value : values) value *= scale;
  return values;
}

float Same(float value) { return value; }

}  // namespace

float PositiveAngle(float radians) {
  constexpr float kTurn = 2 * std::numbers::pi_v<float>;
  return std::fmod(std::fmod(radians, kTurn) + kTurn, kTurn);
}

std::vector<FloatSurf> UnitSurfOf(const Features& features) {
  const auto& descriptors = std::get<std::vector<SurfDescriptor>>(features.descriptors);
  std::vector<FloatSurf> rows(descriptors.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = UnitPower(descriptors[i].values, Same);
  return rows;
}

FloatDescriptor AsRootSift(const Source& source, const SiftDescriptor& descriptor) {
  return UnitPower(
      descriptor, source.l1_root ? Same : +[](float value) { return std::sqrt(value); });
}

FloatDescriptor AsPlainSift(const Source& source, const SiftDescriptor& descriptor) {
  return UnitPower(descriptor, source.l1_root ? +[](float value) { return value * value; } : Same);
}

FloatDescriptor InVlFeatOrder(const FloatDescriptor& descriptor) {
  FloatDescriptor moved;
  for (int i = 0; i < kSiftSize; ++i) moved[i / 8 * 8 + (8 - i % 8) % 8] = descriptor[i];
  return moved;
}

SiftDescriptor ToBytes(const FloatDescriptor& descriptor, float scale) {
  SiftDescriptor bytes;
  std::ranges::transform(descriptor, bytes.begin(),
                         [&](float value) { return std::min(std::lround(value * scale), 255L); });
  return bytes;
}

double LensTerms::operator[](std::string_view name) const {
  const CameraModelInfo& info = InfoOf(camera_.model);
  const int index = info.IndexOf(name);
  if (index >= 0) return camera_.params.at(index);
  return name == "fx" || name == "fy" ? (*this)["f"] : 0;
}

bool LensTerms::Has(std::initializer_list<std::string_view> names) const {
  return std::ranges::any_of(names, [&](std::string_view name) { return (*this)[name] != 0; });
}

bool LensTerms::IsFisheye() const {
  return InfoOf(camera_.model).projection == Projection::kEquidistant;
}

std::string LensTerms::BeyondCommonModels() const {
  const bool beyond =
      Has({"omega", "d1", "d2", "d3", "sx1", "sy1"}) || (IsFisheye() && Has({"p1", "p2"}));
  return beyond ? "the tool has no lens model with these distortion terms" : "";
}

std::string LensTerms::BeyondPlainLenses() const {
  return IsFisheye() || Has({"omega"}) ? "the tool cannot be told of a fisheye lens" : "";
}

std::string HlocPairName(std::string name) {
  std::ranges::replace(name, '/', '-');
  return name;
}

void WriteRegions(Source& source, const Image& image, const std::string& stem, Output& out) {
  const Features features = source.FeaturesOf(image);
  out.Write(stem + ".feat", [&](Sink& file) {
    for (const Keypoint& point : features.keypoints) {
      file.Print("{} {} {} {}\n", point.x - kHalfPixel, point.y - kHalfPixel, point.scale,
                 PositiveAngle(point.angle));
    }
  });
  out.Write(stem + ".desc", [&](Sink& file) {
    file.Write(std::array<std::uint64_t, 1>{features.keypoints.size()});
    if (source.HoldsSurf()) return file.Write(UnitSurfOf(features));
    for (const SiftDescriptor& descriptor : SiftOf(features)) {
      file.Write(ToBytes(InVlFeatOrder(AsRootSift(source, descriptor))));
    }
  });
}

void PrintMatches(const Matches& matches, Sink& file) {
  for (const Match& match : matches) file.Print("{} {}\n", match.first, match.second);
}

void PrintMatchTable(const Source& source, Sink& file) {
  for (const Pair pair : source.pairs) {
    const Matches inliers = source.InliersOf(pair);
    file.Print("{} {}\n{}\n", pair.first, pair.second, inliers.size());
    PrintMatches(inliers, file);
  }
}

}  // namespace tiepoint::exports
