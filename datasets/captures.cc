#include "datasets/captures.h"

#include <array>
#include <cmath>
#include <memory>
#include <numbers>
#include <random>

#include "base/named.h"
#include "datasets/scenes.h"
#include "datasets/terrain.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint::datasets {
namespace {

using Eigen::AngleAxisd;
using Eigen::Vector3d;
using std::numbers::pi;

constexpr double kUsualFocalInWidths = 0.9;
constexpr double kWalkStepDegrees = 12;

// What every capture is made from.
struct CapturePlan {
  Camera CameraWithFocal(double focal_in_widths = kUsualFocalInWidths) const {
    return IdealCamera(CameraModel::kPinhole, width, width * 3 / 4, focal_in_widths * width);
  }

  double RandomWithin(double limit) {
    return std::uniform_real_distribution(-limit, limit)(random);
  }

  Vector3d RandomOffset(double limit) {
    return {RandomWithin(limit), RandomWithin(limit), RandomWithin(limit)};
  }

  int count;
  int width;
  std::uint32_t seed;
  std::mt19937 random;
};

Capture CaptureOf(World world, std::vector<Shot> shots) {
  return {std::move(shots), [world = std::move(world)](std::size_t /*index*/, const Shot& shot) {
            return Render(world, shot);
          }};
}

Capture WalkInHall(CapturePlan& plan) {
  return CaptureOf(Hall(plan.seed),
                   WalkAround(plan.CameraWithFocal(), plan.count, kWalkStepDegrees));
}

// The centres lie exactly on one line, at uneven steps, and the camera looks along it.
Capture WalkForwards(CapturePlan& plan) {
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const Vector3d centre(0.3, 30 * (i + plan.RandomWithin(0.3)) / plan.count, 1.7);
    const Vector3d target = centre + Vector3d::UnitY() + plan.RandomOffset(0.03);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(), centre, target));
  }
  return CaptureOf(Corridor(plan.seed), std::move(shots));
}

// No photo sees more than a small part of the loop, so only its closure stops the drift.
Capture WalkRoundLoop(CapturePlan& plan) {
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const AngleAxisd turn(2 * pi * i / plan.count, Vector3d::UnitZ());
    const Vector3d centre = turn * Vector3d(30, 0, 2) + plan.RandomOffset(0.05);
    const Vector3d target = centre + turn * Vector3d(-0.3, 1, 0) + plan.RandomOffset(0.03);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(), centre, target));
  }
  return CaptureOf(Ring(plan.seed), std::move(shots));
}

// The camera looks down from a jittered grid, at any heading and a little tilted.
Capture FlyOverTerrain(CapturePlan& plan, double relief_per_altitude) {
  const Camera camera = plan.CameraWithFocal();
  const double altitude = MeanFocal(camera);
  const double spacing = 0.235 * plan.width;
  const double margin = 1.3 * plan.width;
  const int row_length = static_cast<int>(std::ceil(std::sqrt(plan.count)));
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const auto [row, column] = std::div(i, row_length);
    const Vector3d centre(margin + spacing * column, margin + spacing * row, altitude);
    const Vector3d angles{plan.RandomWithin(pi), pi + plan.RandomWithin(0.12),
                          plan.RandomWithin(0.12)};
    const Eigen::Quaterniond turn = AngleAxisd(angles[0], Vector3d::UnitZ()) *
                                    AngleAxisd(angles[1], Vector3d::UnitX()) *
                                    AngleAxisd(angles[2], Vector3d::UnitY());
    shots.push_back({camera, turn.matrix(), centre + plan.RandomOffset(spacing / 4)});
  }
  const auto terrain =
      std::make_shared<const Terrain>(static_cast<int>(2 * margin + spacing * row_length),
                                      2.0 * plan.width, relief_per_altitude * altitude, plan.seed);
  return {std::move(shots),
          [terrain](std::size_t /*index*/, const Shot& shot) { return terrain->Render(shot); }};
}

// The field of view is under 10 degrees, so the photos show little perspective.
Capture CircleWithLongLens(CapturePlan& plan) {
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const AngleAxisd turn(i * kWalkStepDegrees * pi / 180, Vector3d::UnitZ());
    const Vector3d centre = turn * Vector3d(36, 0, 16) + plan.RandomOffset(2);
    const Vector3d target = Vector3d::UnitZ() + plan.RandomOffset(0.3);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(6), centre, target));
  }
  return CaptureOf(BlocksOnField(plan.seed), std::move(shots));
}

Capture WalkWithZoom(CapturePlan& plan) {
  Capture capture = WalkInHall(plan);
  for (Shot& shot : capture.shots)
    shot.camera = plan.CameraWithFocal(kUsualFocalInWidths * std::exp(plan.RandomWithin(0.45)));
  return capture;
}

// The first three fifths of the photos are of one hall, and the others of another.
Capture WalkInTwoHalls(CapturePlan& plan) {
  const std::size_t in_first = plan.count * 3 / 5;
  return {WalkInHall(plan).shots,
          [in_first, first = Hall(2 * plan.seed), second = Hall(2 * plan.seed + 1)](
              std::size_t index, const Shot& shot) {
            return Render(index < in_first ? first : second, shot);
          }};
}

// All the photos are taken from one spot.
Capture Panorama(CapturePlan& plan) {
  std::vector<Shot> shots;
  const Vector3d centre(4, -4, 2.4);
  for (int i = 0; i < plan.count; ++i) {
    const AngleAxisd turn(i * kWalkStepDegrees * pi / 180, Vector3d::UnitZ());
    const Vector3d target = centre + turn * Vector3d::UnitY() + plan.RandomOffset(0.05);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(), centre, target));
  }
  return CaptureOf(Hall(plan.seed), std::move(shots));
}

struct NamedCapture {
  std::string_view name;
  Capture (*make)(CapturePlan&);
};

constexpr auto kCaptures = std::to_array<NamedCapture>({
    {"hall", WalkInHall},
    {"forwards", WalkForwards},
    {"loop", WalkRoundLoop},
    {"flat", [](CapturePlan& plan) { return FlyOverTerrain(plan, 0); }},
    {"relief", [](CapturePlan& plan) { return FlyOverTerrain(plan, 0.15); }},
    {"long-lens", CircleWithLongLens},
    {"zoom", WalkWithZoom},
    {"two-halls", WalkInTwoHalls},
    {"panorama", Panorama},
});

}  // namespace

std::vector<std::string_view> CaptureNames() { return NamesOfTableRows(kCaptures); }

Capture MakeCapture(std::string_view name, int count, int width, std::uint32_t seed) {
  CapturePlan plan{count, width, seed, std::mt19937(seed)};
  return kCaptures.at(IndexOfChoice("scene", name, CaptureNames())).make(plan);
}

}  // namespace tiepoint::datasets
