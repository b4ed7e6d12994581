#pragma once

// What a user is told of a model.

#include <filesystem>
#include <string>

#include "export/model_context.h"

namespace tiepoint {

struct GpsFitSummary {
  GpsFix origin;
  double median_residual_m = 0;
  double max_residual_m = 0;
  // This has each image's name, and how far its centre lies east, north and up of its position.
  std::vector<std::pair<std::string, std::array<double, 3>>> residuals = {};
};

GpsFitSummary SummarizeGpsFit(const Georeference& georeference, const ModelContext& context);

// The fit to the positions that the user gave, in their units.
struct PositionsSummary {
  struct Residual {
    std::string name;
    // This is the centre less its position.
    std::array<double, 3> offset;
    bool is_outlier;
  };

  double median_residual = 0;
  double max_residual = 0;
  std::vector<Residual> residuals = {};
};

// Returns the name by which the user is told of a camera. The piece must have an image of it.
const std::string& NameOfFirstImageOf(CameraId camera, const ModelPiece& piece,
                                      const ModelContext& context);

// A rig of several cameras, as a piece has it.
struct RigSummary {
  struct Mount {
    CameraId camera;
    // This is the name of its first image.
    std::string first_name;
    AbsolutePose cam_from_rig;
    bool is_as_given;
  };

  std::int64_t id = 0;
  std::size_t frames = 0;
  // The first is the rig's reference in the model.
  std::vector<Mount> mounts = {};
  // This is the length in the model of a unit of the given poses, if it holds a given baseline.
  std::optional<double> scale = {};
};

struct PieceSummary {
  double MeanTrackLength() const {
    return static_cast<double>(observations) / static_cast<double>(points);
  }

  std::vector<std::string> names = {};
  std::vector<RefinedCamera> cameras = {};
  std::size_t points = 0;
  std::size_t observations = 0;
  // This is the mean of the points' mean reprojection errors, as COLMAP reports it.
  double mean_error_px = 0;
  FrameSource frame_source = FrameSource::kArbitrary;
  std::optional<GpsFitSummary> gps = {};
  // This is set only by the command that is given the positions.
  std::optional<PositionsSummary> positions = {};
  // These images have their known poses, but too few points to confirm them.
  std::vector<std::string> unconfirmed = {};
  std::vector<RigSummary> rigs = {};
  // These images do not move with their rigs.
  std::vector<std::string> loose = {};
};

struct ModelSummary {
  ModelSummary(const SparseModel& model, const ModelContext& context);

  std::size_t CountPlaced() const { return images - unplaced.size(); }
  bool DidAnything() const { return was_aligned || was_written; }

  std::size_t images = 0;
  std::vector<PieceSummary> pieces;
  std::vector<std::pair<std::string, UnplacedReason>> unplaced;

  // This counts the verified pairs that alignment was given.
  std::size_t pairs = 0;
  std::filesystem::path folder;
  // These are false if the database already held the model, and if the folder did.
  bool was_aligned = false;
  bool was_written = false;
};

}  // namespace tiepoint
