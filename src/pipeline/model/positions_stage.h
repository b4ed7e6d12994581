#pragma once

// The positions stage: a model and camera positions in, the model in their frame out.

#include "pipeline/model/model_summary.h"
#include "store/read_model.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// The positions that the user gave for a database's images.
struct GivenPositions {
  // Messages call the positions `its_title`. Throws if no name is an image's.
  GivenPositions(std::string its_title, std::span<const KnownPosition> positions,
                 const ReadModel& database);

  std::string title;
  std::map<ImageId, std::array<double, 3>> by_image;
};

// Moves each piece that has enough positions to them, and returns whether that changed the model.
// Throws, with the model as it was, if the largest piece does not fit.
bool MoveToPositions(const GivenPositions& positions, SparseModel& model, Progress& progress);

// Returns how far a piece's centres are from their positions, if it is in their frame.
std::optional<PositionsSummary> SummarizePositions(const GivenPositions& positions,
                                                   const ModelPiece& piece,
                                                   const ModelContext& context);

}  // namespace tiepoint
