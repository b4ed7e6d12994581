#include "geometry/cameras/camera_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/fail.h"

namespace tiepoint {
namespace {

using enum CameraModel;
constexpr Projection kPerspective = Projection::kPerspective;
constexpr Projection kEquidistant = Projection::kEquidistant;

// The models are in the order of their ids. The terms k1 to k6 multiply the radius, and d1 to d3,
// which OpenCV calls k4 to k6, divide it. A term has one name in all models, although COLMAP counts
// those of RAD_TAN_THIN_PRISM_FISHEYE from 0.
constexpr std::array<CameraModelInfo, 18> kCameraModelInfos{{
    {kSimplePinhole, "SIMPLE_PINHOLE", "f,cx,cy", kPerspective},
    {kPinhole, "PINHOLE", "fx,fy,cx,cy", kPerspective},
    {kSimpleRadial, "SIMPLE_RADIAL", "f,cx,cy,k1", kPerspective},
    {kRadial, "RADIAL", "f,cx,cy,k1,k2", kPerspective},
    {kOpenCv, "OPENCV", "fx,fy,cx,cy,k1,k2,p1,p2", kPerspective},
    {kOpenCvFisheye, "OPENCV_FISHEYE", "fx,fy,cx,cy,k1,k2,k3,k4", kEquidistant},
    {kFullOpenCv, "FULL_OPENCV", "fx,fy,cx,cy,k1,k2,p1,p2,k3,d1,d2,d3", kPerspective},
    {kFov, "FOV", "fx,fy,cx,cy,omega", Projection::kFieldOfView},
    {kSimpleRadialFisheye, "SIMPLE_RADIAL_FISHEYE", "f,cx,cy,k1", kEquidistant},
    {kRadialFisheye, "RADIAL_FISHEYE", "f,cx,cy,k1,k2", kEquidistant},
    {kThinPrismFisheye, "THIN_PRISM_FISHEYE", "fx,fy,cx,cy,k1,k2,p1,p2,k3,k4,sx1,sy1",
     kEquidistant},
    {kRadTanThinPrismFisheye, "RAD_TAN_THIN_PRISM_FISHEYE",
     "fx,fy,cx,cy,k1,k2,k3,k4,k5,k6,p2,p1,sx1,sx2,sy1,sy2", kEquidistant},
    {kSimpleDivision, "SIMPLE_DIVISION", "f,cx,cy,k", Projection::kDivision},
    {kDivision, "DIVISION", "fx,fy,cx,cy,k", Projection::kDivision},
    {kSimpleFisheye, "SIMPLE_FISHEYE", "f,cx,cy", kEquidistant},
    {kFisheye, "FISHEYE", "fx,fy,cx,cy", kEquidistant},
    {kEucm, "EUCM", "fx,fy,cx,cy,alpha,beta", Projection::kUnified},
    {kEquirectangular, "EQUIRECTANGULAR", "w,h", Projection::kEquirectangular},
}};

}  // namespace

int CameraModelInfo::ParameterCount() const {
  return 1 + static_cast<int>(std::ranges::count(parameters, ','));
}

int CameraModelInfo::IndexOf(std::string_view parameter) const {
  std::size_t start = 0;
  for (int index = 0; start < parameters.size(); ++index) {
    const std::size_t end = std::min(parameters.find(',', start), parameters.size());
    if (parameters.substr(start, end - start) == parameter) return index;
    start = end + 1;
  }
  return -1;
}

std::span<const CameraModelInfo> CameraModels() { return kCameraModelInfos; }

bool IsSupportedCameraModel(CameraModel model) {
  return static_cast<std::size_t>(model) < kCameraModelInfos.size();
}

std::string Name(CameraModel model) {
  return IsSupportedCameraModel(model) ? std::string(InfoOf(model).name)
                                       : std::to_string(static_cast<int>(model));
}

const CameraModelInfo& InfoOf(CameraModel model) {
  if (!IsSupportedCameraModel(model)) {
    Fail("camera model {} is not supported: Tiepoint handles COLMAP's models 0 to {}", Name(model),
         kCameraModelInfos.size() - 1);
  }
  return kCameraModelInfos[static_cast<std::size_t>(model)];
}

bool IsFisheye(CameraModel model) {
  const Projection projection = InfoOf(model).projection;
  return projection == kEquidistant || projection == Projection::kUnified;
}

Camera IdealCamera(CameraModel model, int width, int height, double focal_px) {
  if (IsSpherical(model)) return {model, width, height, {1.0 * width, 1.0 * height}};
  const CameraModelInfo& info = InfoOf(model);
  Camera camera{model, width, height, std::vector<double>(info.ParameterCount()),
                /*focal_known=*/false};
  const int cx = info.FocalCount();
  std::fill_n(camera.params.begin(), cx, focal_px);
  camera.params[cx] = width / 2.0;
  camera.params[cx + 1] = height / 2.0;
  // At zero the model has no derivative by omega, and a mapper could never refine it.
  if (model == kFov) camera.params.back() = 1e-2;
  // With these, the model is the equidistant projection up to the third power of the angle.
  if (model == kEucm) {
    camera.params[info.IndexOf("alpha")] = 0.6;
    camera.params[info.IndexOf("beta")] = 1 / 0.9;
  }
  return camera;
}

Camera PriorCamera(CameraModel model, int width, int height, std::optional<double> focal_px) {
  const double guess_px = IsFisheye(model) ? std::hypot(width, height) / std::numbers::pi
                                           : 1.2 * std::max(width, height);
  Camera camera = IdealCamera(model, width, height, focal_px.value_or(guess_px));
  if (focal_px) camera.focal_known = true;
  return camera;
}

Camera ResizedCamera(Camera camera, int width, int height) {
  if (IsSpherical(camera.model)) return IdealCamera(camera.model, width, height, 0);
  const double x = static_cast<double>(width) / std::exchange(camera.width, width);
  const double y = static_cast<double>(height) / std::exchange(camera.height, height);
  const int cx = InfoOf(camera.model).FocalCount();
  camera.params[0] *= cx == 1 ? (x + y) / 2 : x;
  if (cx == 2) camera.params[1] *= y;
  camera.params[cx] *= x;
  camera.params[cx + 1] *= y;
  return camera;
}

bool HaveSameAspectRatio(const Camera& camera, int width, int height) {
  return std::abs(std::int64_t{camera.width} * height - std::int64_t{camera.height} * width) <
         std::max({camera.width, camera.height, width, height});
}

double MeanFocal(const Camera& camera) {
  if (IsSpherical(camera.model)) return camera.params.at(0) / (2 * std::numbers::pi);
  return (camera.params.at(0) + camera.params.at(InfoOf(camera.model).FocalCount() - 1)) / 2;
}

std::array<double, 2> PrincipalPoint(const Camera& camera) {
  if (IsSpherical(camera.model)) return {camera.params.at(0) / 2, camera.params.at(1) / 2};
  const int cx = InfoOf(camera.model).FocalCount();
  return {camera.params.at(cx), camera.params.at(cx + 1)};
}

std::string WhyCameraIsInvalid(const Camera& camera) {
  if (camera.width <= 0 || camera.height <= 0)
    return fmt::format("its size is {}x{}", camera.width, camera.height);
  return WhyCameraParametersAreInvalid(camera.model, camera.params);
}

std::string WhyCameraParametersAreInvalid(CameraModel model, std::span<const double> params) {
  const CameraModelInfo& info = InfoOf(model);
  if (std::ssize(params) != info.ParameterCount()) {
    return fmt::format("{} takes {} values ({}), not {}", info.name, info.ParameterCount(),
                       info.parameters, params.size());
  }
  if (!std::ranges::all_of(params, [](double value) { return std::isfinite(value); })) {
    return "every value must be finite";
  }
  if (IsSpherical(model))
    return params[0] > 0 && params[1] > 0 ? "" : "the width and the height must be above 0";
  if (params[0] <= 0 || params[info.FocalCount() - 1] <= 0) {
    return "the focal length must be above 0";
  }
  // A huge k1 betrays the parameters of another model with as many, such as PINHOLE for
  // SIMPLE_RADIAL.
  const int k1 = info.IndexOf(info.projection == Projection::kDivision ? "k" : "k1");
  if (k1 >= 0 && info.IndexOf("d1") < 0 && std::abs(params[k1]) > 100) {
    return fmt::format("{} takes {}, and {} is no plausible k1", info.name, info.parameters,
                       params[k1]);
  }
  return {};
}

}  // namespace tiepoint
