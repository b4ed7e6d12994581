#pragma once

#include <string>
#include <string_view>

#include "tiepoint/camera.h"

namespace tiepoint::exports {

// Looks up a camera's parameters by name, such as "fx" or "k1", whatever its model. The names are
// those in camera_model.cc. The camera must outlive this object.
class NamedCameraParameters {
 public:
  explicit NamedCameraParameters(const Camera& camera) : camera_(camera) {}

  // Returns the named parameter, or 0 if the model lacks it. A single focal length serves as both
  // "fx" and "fy".
  double operator[](std::string_view name) const;
  // Tells whether any of the named parameters differs from 0.
  bool HasNonZero(std::initializer_list<std::string_view> names) const;
  bool IsFisheye() const;

  // Returns why neither the Brown-Conrady model nor OpenCV's fisheye model can represent this
  // camera, or an empty string if one of them can.
  std::string WhyNotBrownOrFisheyeModel() const;

  // Returns why a tool that fits its own radial distortion to a pinhole cannot use this camera, or
  // an empty string if it can.
  std::string WhyNotPinholeModel() const;

 private:
  const Camera& camera_;
};

}  // namespace tiepoint::exports
