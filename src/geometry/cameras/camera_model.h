#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tiepoint/camera.h"

namespace tiepoint {

// The rule that turns an angle from the optical axis into a radius, before any polynomial
// distortion.
enum class Projection : std::uint8_t { kPerspective, kEquidistant, kFieldOfView };

// The name, the parameters and the projection of one of COLMAP's camera models.
struct CameraModelInfo {
  CameraModel model;
  // This is COLMAP's name for the model, such as "SIMPLE_RADIAL".
  std::string_view name;
  // This lists the names of the parameters in order, such as "f,cx,cy,k1".
  std::string_view parameters;
  Projection projection;

  int ParameterCount() const;

  // Returns the number of focal lengths, 1 or 2. They are the first parameters.
  int FocalCount() const { return IndexOf("cx"); }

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

// Returns a camera with no distortion and its principal point in the middle. Its focal length is
// marked as a guess.
Camera IdealCamera(CameraModel model, int width, int height, double focal_px);

// Returns an ideal camera with a known focal length or, if there is none, with COLMAP's guess
// of 1.2 times the long side.
Camera PriorCamera(CameraModel model, int width, int height, std::optional<double> focal_px);

// Returns the camera for the same view at another size. A model with one focal length takes the
// mean of the two scale factors.
Camera ResizedCamera(Camera camera, int width, int height);

// Tells whether one size is the other scaled, allowing for the rounding of a side.
bool HaveSameAspectRatio(const Camera& camera, int width, int height);

// Returns the mean of the horizontal and vertical focal lengths, in pixels.
double MeanFocal(const Camera& camera);

// These return the reason why a camera or its parameters cannot be used, or an empty string.
std::string WhyCameraIsInvalid(const Camera& camera);
std::string WhyCameraParametersAreInvalid(CameraModel model, std::span<const double> params);

}  // namespace tiepoint
