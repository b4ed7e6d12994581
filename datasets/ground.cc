#include "datasets/ground.h"

#include "datasets/texture.h"

namespace tiepoint::datasets {

Ground RenderGround(int width, int height, std::uint32_t seed) {
  constexpr double kUnitsPerTexel = 1.0 / 128;
  Ground ground(width, height);
#pragma omp parallel for schedule(dynamic, 8)
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x)
      ground(x, y) = ToGrey(Texture(kUnitsPerTexel * Eigen::Vector2d(x, y), seed, kUnitsPerTexel));
  }
  return ground;
}

}  // namespace tiepoint::datasets
