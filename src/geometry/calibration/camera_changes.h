#pragma once

// Changes a camera's focal length or radial term, and keeps its lens one that could be real.

#include "tiepoint/camera.h"

namespace tiepoint {

// Returns `camera` with its radial term moved into the range that real lenses have, and in which
// the lens does not fold over before the image's corners. The model must have such a term.
Camera WithPlausibleRadialTerm(Camera camera);

// Tells whether the camera has as much barrel distortion as calibration may give it.
bool HasGreatestPlausibleBarrel(const Camera& camera);

// Returns `camera` with its focal length multiplied by `focal_scale`. Unless it is a fisheye, it
// has the same distortion in pixels.
Camera WithScaledFocal(Camera camera, double focal_scale);

// Tells whether the model has a parameter of radial distortion for calibration to estimate.
bool HasRadialTerm(CameraModel model);

// Returns the camera with `change` added to its radial term. The FOV model's omega acts as a k1 of
// -omega^2 / 3, and is changed in those terms.
Camera WithRadialDistortionAdded(Camera camera, double change);

}  // namespace tiepoint
