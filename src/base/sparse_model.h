#pragma once

// The result of alignment, as plain values that the database, the exports and the solver share.
// The solver numbers images and cameras as its scene does, and the others by their ids. Lists keep
// the order of the scene.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tiepoint/gps.h"
#include "tiepoint/model.h"

namespace tiepoint {

struct PlacedImage {
  std::uint32_t image = 0;
  AbsolutePose pose;
};

// A camera's parameters after bundle adjustment.
struct RefinedCamera {
  std::uint32_t camera = 0;
  std::vector<double> params;
};

// A keypoint that shows a point: an image, and the index of the keypoint's first feature there.
struct PointObservation {
  std::uint32_t image;
  std::uint32_t feature;
};

// Triangulated points, as arrays with an element for each point.
struct ModelPoints {
  std::size_t size() const { return positions.size(); }

  // Returns a point's observations, which are two or more, in the order of their images.
  std::span<const PointObservation> ObservationsOf(std::size_t point) const {
    return std::span(observations).subspan(starts[point], starts[point + 1] - starts[point]);
  }

  std::vector<std::array<double, 3>> positions;
  // This is each point's mean reprojection error, in the photos' pixels.
  std::vector<float> errors_px;
  // This is empty until the points have been coloured from the photos.
  std::vector<std::array<std::uint8_t, 3>> colours;
  // Each point's observations begin at this index, and the last element is where they all end.
  std::vector<std::uint32_t> starts = {0};
  std::vector<PointObservation> observations;
};

// Ties a piece to the earth. Its axes then point east, north and up from `origin`, in metres.
struct Georeference {
  // How far an image's centre lies from its GPS position, in metres east, north and up.
  struct Residual {
    std::uint32_t image;
    std::array<double, 3> offset_m;
  };

  // This has an altitude only if some photo has one.
  GpsFix origin;
  // This has every placed image with a position, in the images' order.
  std::vector<Residual> residuals;
};

// Says where a piece's frame comes from, if it has no georeference. The numbers are stored in
// databases.
enum class FrameSource : std::uint8_t {
  // It was centred on the origin, with z pointing up, at an arbitrary scale.
  kArbitrary = 0,
  kKnownPoses = 1,
  kKnownPositions = 2,
  // It was centred and set upright, in the unit of a rig's given baselines.
  kRig = 3,
};

// Images whose poses are known in one frame, with the points that they show.
struct ModelPiece {
  std::vector<RefinedCamera> cameras;
  std::vector<PlacedImage> images;
  ModelPoints points;
  std::optional<Georeference> georeference;
  FrameSource frame_source = FrameSource::kArbitrary;
};

// Why an image is in no piece. The numbers are stored in databases.
enum class UnplacedReason : std::uint8_t {
  // The image is in no verified pair.
  kNoPairs = 1,
  // Its pairs were all taken from one spot, or from so close together that they give no depth.
  kNoParallax = 2,
  // Too few of its matches agree with any pose among the placed images.
  kTooFewPoints = 3,
  // Its matches fit a pose, but many other poses as well, as when only one other image shares them.
  kPoseUndetermined = 4,
};

struct UnplacedImage {
  std::uint32_t image = 0;
  UnplacedReason reason = UnplacedReason::kNoPairs;
};

// Every image of a scene is in exactly one piece, or else unplaced.
struct SparseModel {
  // The piece with the most images comes first.
  std::vector<ModelPiece> pieces;
  std::vector<UnplacedImage> unplaced;
};

}  // namespace tiepoint
