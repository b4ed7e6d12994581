#pragma once

// What a user is told of a model.

#include <filesystem>
#include <string>

#include "export/colmap_model.h"

namespace tiepoint {

struct GpsFitSummary {
  GpsFix origin;
  double median_residual_m = 0;
  double max_residual_m = 0;
  // This has each image's name, and how far its centre lies east, north and up of its position.
  std::vector<std::pair<std::string, std::array<double, 3>>> residuals = {};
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
  std::optional<GpsFitSummary> gps = {};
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
