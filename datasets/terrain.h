#pragma once

#include "datasets/ground.h"
#include "datasets/renderer.h"

namespace tiepoint::datasets {

// Textured ground with smooth hills, for aerial photos with exact cameras. Its unit is one texel,
// and it covers x and y from 0 to `side`.
class Terrain {
 public:
  // The hills are about `wavelength` apart, and reach `amplitude` above and below z = 0.
  Terrain(int side, double wavelength, double amplitude, std::uint32_t seed);

  // Renders a shot that looks down, and sees nothing beyond the edges.
  GreyImage Render(const Shot& shot) const;

 private:
  double HeightAt(const Eigen::Vector2d& at) const;

  // Returns the x and y at which a ray that points down meets the ground.
  Eigen::Vector2d Intersect(const Eigen::Vector3d& origin, const Eigen::Vector3d& direction) const;

  Ground ground_;
  double wavelength_;
  double amplitude_;
};

}  // namespace tiepoint::datasets
