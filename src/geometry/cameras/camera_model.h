#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tiepoint/camera.h"

namespace tiepoint {

// The rule that turns a direction into a point, before any polynomial distortion. projection.cc has
// the formulas.
enum class Projection : std::uint8_t {
  kPerspective,
  kEquidistant,
  kFieldOfView,
  kDivision,
  kUnified,
  kEquirectangular,
};

// The name, the parameters and the projection of one of COLMAP's camera models.
struct CameraModelInfo {
  CameraModel model;
  // This is COLMAP's name for the model, such as "SIMPLE_RADIAL".
  std::string_view name;
  // This lists the names of the parameters in order, such as "f,cx,cy,k1".
  std::string_view parameters;
  Projection projection;

  int ParameterCount() const;

  // Returns the number of focal lengths, which are the first parameters. It is 1 or 2, or 0 for a
  // 360-degree camera, which has no principal point either.
  int FocalCount() const { return std::max(IndexOf("cx"), 0); }

  // Returns the index of the parameter with this name, or -1 if the model has none.
  int IndexOf(std::string_view parameter) const;
};

// Returns all the supported models, in the order of their ids.
std::span<const CameraModelInfo> CameraModels();

// Tells whether the model is supported. A newer COLMAP has others, whose cameras can be read and
// kept, but not used for geometry.
bool IsSupportedCameraModel(CameraModel model);

// Returns COLMAP's name for the model, or its number if it is not supported.
std::string Name(CameraModel model);

// Returns the description of a model. Throws if the model is not supported.
const CameraModelInfo& InfoOf(CameraModel model);

// Tells whether the model's images show all directions. Such a camera is known from its size alone.
inline bool IsSpherical(CameraModel model) { return model == CameraModel::kEquirectangular; }

// Tells whether the model is made for lenses that bend straight lines by design.
bool IsFisheye(CameraModel model);

// Returns a camera with no distortion and its principal point in the middle. Its focal length is
// marked as a guess. A spherical camera ignores `focal_px`, and is marked as known.
Camera IdealCamera(CameraModel model, int width, int height, double focal_px);

// Returns an ideal camera with a known focal length or, if there is none, with a guess. That is
// COLMAP's, of 1.2 times the long side, or for a fisheye the one that spans 180 degrees across the
// diagonal.
Camera PriorCamera(CameraModel model, int width, int height, std::optional<double> focal_px);

// Returns the camera for the same view at another size. A model with one focal length takes the
// mean of the two scale factors.
Camera ResizedCamera(Camera camera, int width, int height);

// Tells whether one size is the other scaled, allowing for the rounding of a side.
bool HaveSameAspectRatio(const Camera& camera, int width, int height);

// Returns the mean of the horizontal and vertical focal lengths, in pixels. For a spherical camera
// it is the pixels per radian along the equator.
double MeanFocal(const Camera& camera);

// Returns the principal point, which for a spherical camera is the middle of the image.
std::array<double, 2> PrincipalPoint(const Camera& camera);

// These return the reason why a camera or its parameters cannot be used, or an empty string.
std::string WhyCameraIsInvalid(const Camera& camera);
std::string WhyCameraParametersAreInvalid(CameraModel model, std::span<const double> params);

}  // namespace tiepoint
