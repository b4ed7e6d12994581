#pragma once

#include <cstdint>

namespace tiepoint {

// What a photo's XMP says about its projection. The numbers are stored in databases.
enum class PhotoProjection : std::uint8_t {
  kUntagged = 0,
  // The photo is an equirectangular image of the whole sphere.
  kEquirectangular = 1,
  // The photo is a cropped or a cylindrical panorama, for which COLMAP has no camera model.
  kPartialPanorama = 2,
};

}  // namespace tiepoint
