#pragma once

// Unprojects eight keypoints at once, in floats.

#include <optional>

#include "base/lanes.h"
#include "geometry/cameras/lens.h"

namespace tiepoint {

// Eight 3D vectors, one in each SIMD lane.
struct VectorLanes {
  Lanes x;
  Lanes y;
  Lanes z;
};

// Eight pixels, one in each SIMD lane. Unlike bare Lanes, they can pass to a function that is not
// inlined.
struct PixelLanes {
  Lanes x;
  Lanes y;
};

// Eight Bearing values, one in each SIMD lane.
struct BearingLanes {
  VectorLanes ray;
  VectorLanes derivative_by_x;
  VectorLanes derivative_by_y;
};

// Does what Lens::Unproject() does, to within the precision of a float. The common perspective
// models are vectorised. Other models, and pixels near a fold of the distortion, go through Lens.
class LensForLanes {
 public:
  // The derivatives are by pixels that are `pixel_size` of the camera's wide. Throws as Lens does.
  LensForLanes(const Camera& camera, double pixel_size);

  void Unproject(const PixelLanes& pixels, BearingLanes& bearings) const;

 private:
  // The parameters of the model OPENCV, of which the simpler perspective models are special cases.
  struct Perspective {
    float inverse_fx, inverse_fy, cx, cy, k1, k2, p1, p2;
  };

  // Returns false if it cannot undo the distortion in some lane.
  bool UnprojectPerspective(const Perspective& lens, const PixelLanes& pixels,
                            BearingLanes& bearings) const;
  void UnprojectOneByOne(const PixelLanes& pixels, BearingLanes& bearings) const;

  Lens lens_;
  double pixel_size_;
  std::optional<Perspective> perspective_;
};

}  // namespace tiepoint
