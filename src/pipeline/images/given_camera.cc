#include "pipeline/images/given_camera.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

// A focal length below this share of the long side must be in millimetres, or normalised.
constexpr double kMinFocalPerLongSide = 0.05;
// The two focal lengths may differ by this factor. An anamorphic lens has up to 2.
constexpr double kMaxPixelAspectRatio = 2.1;
// A principal point counts as centred within this share of the image's sides. A lens is rarely off
// centre by more than 3%.
constexpr double kMaxPrincipalPointOffsetShare = 0.06;
// Two sizes fit equally well if their offsets differ by less than this.
constexpr double kPrincipalPointOffsetTieMargin = 0.01;

// Returns the principal point's larger offset from the centre, as a share of that side.
double PrincipalPointOffsetShare(const CameraOptions& options, ImageSize size) {
  const auto [x, y] = PrincipalPoint({options.model, size.width, size.height, options.params});
  return std::max(std::abs(x / size.width - 0.5), std::abs(y / size.height - 0.5));
}

// Says why the parameters seem to be another camera model's, or returns nothing. Those would put a
// pixel position where a focal length or a distortion belongs.
std::string WhyParamsAreOfAnotherModel(const Camera& camera) {
  const CameraModelInfo& info = InfoOf(camera.model);
  const double aspect = camera.params[0] / camera.params[info.FocalCount() - 1];
  if (std::max(aspect, 1 / aspect) > kMaxPixelAspectRatio)
    return "the two focal lengths are far apart";
  const int k1 = info.IndexOf("k1");
  if (k1 < 0 || info.IndexOf("d1") >= 0) return {};
  const double corner = std::hypot(camera.width, camera.height) / 2 / MeanFocal(camera);
  const double term = std::abs(camera.params[k1]);
  if (term < 2 || term * corner * corner < 0.5) return {};
  return fmt::format("no lens has a k1 of {}", camera.params[k1]);
}

// Tells whether an off-centre principal point is that of the same photo scaled or on its side, and
// not of a crop. A crop moves it anywhere, but scaling keeps it on the diagonal, and turning
// exchanges its coordinates.
bool AreIntrinsicsForAnotherImageSize(const CameraOptions& options, ImageSize size) {
  if (PrincipalPointOffsetShare(options, size) <= kMaxPrincipalPointOffsetShare) return false;
  const auto [cx, cy] = PrincipalPoint({options.model, size.width, size.height, options.params});
  const double x = cx / size.width;
  const double y = cy / size.height;
  const bool is_at_edge_or_outside =
      PrincipalPointOffsetShare(options, size) > 0.5 - kMaxPrincipalPointOffsetShare;
  const bool is_scaled = std::abs(x - y) < 2 * kMaxPrincipalPointOffsetShare * std::max(x, y);
  return is_at_edge_or_outside || is_scaled ||
         PrincipalPointOffsetShare(options, {size.height, size.width}) <=
             kMaxPrincipalPointOffsetShare;
}

}  // namespace

std::string WhyIntrinsicsDoNotFitSize(const CameraOptions& options, ImageSize size) {
  const Camera camera{options.model, size.width, size.height, options.params, true};
  if (IsSpherical(camera.model)) {
    return camera == IdealCamera(camera.model, size.width, size.height, 0)
               ? ""
               : "this model's parameters are the photos' width and height, and can be left out";
  }
  if (const std::string cause = WhyParamsAreOfAnotherModel(camera); !cause.empty())
    return cause + "; is --camera-model right?";
  if (MeanFocal(camera) < kMinFocalPerLongSide * std::max(size.width, size.height))
    return "the focal length must be in pixels";
  if (options.size) return size == *options.size ? "" : "--camera-size names another size";
  if (!AreIntrinsicsForAnotherImageSize(options, size)) return {};
  return "the principal point is far from the centre; check --camera-model and scale the values to "
         "this size, or for a crop that is so far off centre give --camera-size";
}

std::set<ImageSize> SizesThatBestFitGivenIntrinsics(const CameraOptions& options,
                                                    const std::set<ImageSize>& sizes) {
  std::set<ImageSize> fitting;
  double best = INFINITY;
  for (const ImageSize size : sizes) {
    if (!WhyIntrinsicsDoNotFitSize(options, size).empty()) continue;
    fitting.insert(size);
    best = std::min(best, PrincipalPointOffsetShare(options, size));
  }
  std::erase_if(fitting, [&](ImageSize size) {
    return PrincipalPointOffsetShare(options, size) > best + kPrincipalPointOffsetTieMargin;
  });
  return fitting;
}

}  // namespace tiepoint
