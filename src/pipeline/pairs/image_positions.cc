#include "pipeline/pairs/image_positions.h"

#include <algorithm>
#include <cmath>

#include "database/positions.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/cameras/earth.h"

namespace tiepoint {
namespace {

// Tells whether a position is near latitude and longitude 0, which a receiver without a fix writes.
bool IsNearZeroLatitudeAndLongitude(const CameraPositionMetres& position) {
  constexpr double kRadiusMetres = 1000;
  return position[0] > 0 && std::hypot(position[1], position[2]) < kRadiusMetres;
}

}  // namespace

bool AreMostPosesKnown(const KnownPosesByImage& poses, std::span<const ImageId> ids) {
  return 2 * std::ranges::count_if(ids, [&](ImageId id) { return poses.contains(id); }) >
         std::ssize(ids);
}

ImagePositions PositionsOfKnownPoses(const Catalog& catalog, std::span<const ImageId> ids) {
  const KnownPosesByImage& poses = catalog.known_poses;
  ImagePositions positions{std::vector<std::optional<CameraPositionMetres>>(ids.size()),
                           std::vector<std::array<double, 3>>(ids.size()), HashOfKnownPoses(poses)};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto known = poses.find(ids[i]);
    if (known == poses.end()) continue;
    const auto [rotation, centre] = ToCameraPose(known->second.pose);
    positions.positions_m[i] = {centre.x(), centre.y(), centre.z()};
    if (IsSpherical(catalog.CameraOf(ids[i]).model)) {
      positions.hash = HashOf(positions.hash, i);
      continue;
    }
    positions.directions[i] = {rotation(2, 0), rotation(2, 1), rotation(2, 2)};
  }
  return positions;
}

ImagePositions PositionsOfPriors(std::span<const StoredPosition> priors,
                                 const PositionPriorOptions& options) {
  // A photo without an altitude would lie far below its neighbours.
  const bool is_flat =
      options.ignores_altitude || std::ranges::any_of(priors, [](const StoredPosition& prior) {
        return prior.gps && !prior.gps->altitude_m;
      });
  ImagePositions positions{std::vector<std::optional<CameraPositionMetres>>(priors.size()),
                           {},
                           HashOf(options.priors_are_gps, options.ignores_altitude)};
  for (std::size_t i = 0; i < priors.size(); ++i) {
    std::optional<GpsFix> fix = priors[i].gps;
    std::optional<CameraPositionMetres> cartesian = priors[i].cartesian;
    positions.hash =
        HashOf(positions.hash, HashOfPosition(fix), cartesian.value_or(CameraPositionMetres{NAN}));
    if (fix && !cartesian && !options.priors_are_gps)
      cartesian = {fix->latitude_degrees, fix->longitude_degrees, fix->altitude_m.value_or(0)};
    if (cartesian) {
      if (options.ignores_altitude) cartesian->back() = 0;
      positions.positions_m[i] = cartesian;
    } else if (fix) {
      if (is_flat) fix->altitude_m.reset();
      const CameraPositionMetres centred = EarthCentredMetres(*fix);
      if (!IsNearZeroLatitudeAndLongitude(centred)) positions.positions_m[i] = centred;
    }
  }
  return positions;
}

}  // namespace tiepoint
