#include "geometry/cameras/bearing_lanes.h"

#include "base/cpu.h"

namespace tiepoint {
namespace {

// Newton's method needs three or four steps, except near a fold.
constexpr int kMaxNewtonStepsInLanes = 8;
// A step this short is some ten times a float's rounding, and leaves an error far below that.
constexpr float kSquaredLengthOfLastNewtonStep = 1e-12f;

bool IsSpecialCaseOfOpenCvModel(CameraModel model) {
  using enum CameraModel;
  return model == kSimplePinhole || model == kPinhole || model == kSimpleRadial ||
         model == kRadial || model == kOpenCv;
}

void StoreInLane(const Eigen::Vector3d& vector, int lane, VectorLanes& out) {
  out.x[lane] = static_cast<float>(vector.x());
  out.y[lane] = static_cast<float>(vector.y());
  out.z[lane] = static_cast<float>(vector.z());
}

}  // namespace

LensForLanes::LensForLanes(const Camera& camera, double pixel_size)
    : lens_(camera), pixel_size_(pixel_size) {
  if (!IsSpecialCaseOfOpenCvModel(camera.model)) return;
  const auto term = [&](std::string_view name) {
    const int index = InfoOf(camera.model).IndexOf(name);
    return index < 0 ? 0 : static_cast<float>(camera.params[index]);
  };
  const Eigen::Matrix3f k = lens_.Intrinsics().cast<float>();
  perspective_ = Perspective{1 / k(0, 0), 1 / k(1, 1), k(0, 2),    k(1, 2),
                             term("k1"),  term("k2"),  term("p1"), term("p2")};
}

bool LensForLanes::UnprojectPerspective(const Perspective& lens, const PixelLanes& pixels,
                                        BearingLanes& bearings) const {
  const auto [inverse_fx, inverse_fy, cx, cy, k1, k2, p1, p2] = lens;
  const Lanes distorted_u = (pixels.x - cx) * inverse_fx;
  const Lanes distorted_v = (pixels.y - cy) * inverse_fy;
  Lanes u = distorted_u;
  Lanes v = distorted_v;
  // This is the inverse of the distortion's Jacobian, which is symmetric.
  Lanes inverse_uu = Lanes{} + 1;
  Lanes inverse_uv{};
  Lanes inverse_vv = Lanes{} + 1;
  bool is_undistorted = k1 == 0 && k2 == 0 && p1 == 0 && p2 == 0;
  for (int step = 0; !is_undistorted; ++step) {
    if (step == kMaxNewtonStepsInLanes) return false;
    // These are the formulas of Lens::Distort().
    const Lanes s = u * u + v * v;
    const Lanes scale = 1 + s * (k1 + s * k2) + 2 * (p2 * u + p1 * v);
    const Lanes twice_slope = 2 * k1 + 4 * k2 * s;
    const Lanes uu = scale + u * (twice_slope * u + 4 * p2);
    const Lanes uv = u * (twice_slope * v + 2 * p1) + 2 * p2 * v;
    const Lanes vv = scale + v * (twice_slope * v + 4 * p1);
    const Lanes determinant = uu * vv - uv * uv;
    // A lane beyond a fold becomes NaN, and so never converges.
    const Lanes per_determinant = 1 / ((uu > 0 ? determinant : 0.0f) > 0 ? determinant : NAN);
    inverse_uu = vv * per_determinant;
    inverse_uv = -uv * per_determinant;
    inverse_vv = uu * per_determinant;
    const Lanes error_u = scale * u + s * p2 - distorted_u;
    const Lanes error_v = scale * v + s * p1 - distorted_v;
    const Lanes step_u = inverse_uu * error_u + inverse_uv * error_v;
    const Lanes step_v = inverse_uv * error_u + inverse_vv * error_v;
    u -= step_u;
    v -= step_v;
    is_undistorted = Sum(step_u * step_u + step_v * step_v) <
                     kFloatsPerSimdVector * kSquaredLengthOfLastNewtonStep;
  }
  const Lanes z = 1 / Sqrt(1 + u * u + v * v);
  const VectorLanes ray{u * z, v * z, z};
  const auto set_derivative = [&](const Lanes& du, const Lanes& dv, float pixel, VectorLanes& out)
                                  TIEPOINT_INLINED {
                                    const Lanes along_ray = ray.x * du + ray.y * dv;
                                    const Lanes scale = pixel * z;
                                    out.x = scale * (du - along_ray * ray.x);
                                    out.y = scale * (dv - along_ray * ray.y);
                                    out.z = -scale * along_ray * z;
                                  };
  const auto pixel_size = static_cast<float>(pixel_size_);
  bearings.ray.x = ray.x;
  bearings.ray.y = ray.y;
  bearings.ray.z = z;
  set_derivative(inverse_uu, inverse_uv, pixel_size * inverse_fx, bearings.derivative_by_x);
  set_derivative(inverse_uv, inverse_vv, pixel_size * inverse_fy, bearings.derivative_by_y);
  return true;
}

void LensForLanes::UnprojectOneByOne(const PixelLanes& pixels, BearingLanes& bearings) const {
  for (int lane = 0; lane < kFloatsPerSimdVector; ++lane) {
    const Bearing bearing = lens_.Unproject({double{pixels.x[lane]}, double{pixels.y[lane]}});
    StoreInLane(bearing.ray, lane, bearings.ray);
    StoreInLane(pixel_size_ * bearing.derivative_by_x, lane, bearings.derivative_by_x);
    StoreInLane(pixel_size_ * bearing.derivative_by_y, lane, bearings.derivative_by_y);
  }
}

void LensForLanes::Unproject(const PixelLanes& pixels, BearingLanes& bearings) const {
  const bool is_done = perspective_ && Vectorized(BestInstructionSet(), [&] {
                         return UnprojectPerspective(*perspective_, pixels, bearings);
                       });
  if (!is_done) UnprojectOneByOne(pixels, bearings);
}

}  // namespace tiepoint
