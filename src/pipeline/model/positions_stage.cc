#include "pipeline/model/positions_stage.h"

#include <algorithm>

#include "base/fail.h"
#include "base/median.h"
#include "export/poses/known_pose.h"
#include "geometry/cameras/absolute_pose.h"
#include "multiview/alignment/positions_fit.h"
#include "pipeline/poses/foreign_names.h"

namespace tiepoint {
namespace {

// The fit gives an anchor that misses it by this much almost no weight.
constexpr double kOutlierErrorPerTypicalError = 5;

std::vector<Anchor> AnchorsOfPiece(const GivenPositions& positions, const ModelPiece& piece) {
  std::vector<Anchor> anchors;
  for (const auto& [id, pose] : piece.images) {
    if (const auto found = positions.by_image.find(id); found != positions.by_image.end())
      anchors.push_back({ToCameraPose(pose).centre, Eigen::Vector3d(found->second.data())});
  }
  return anchors;
}

// In a Cartesian frame, no capture this near the origin is a thousand times as far from it as it is
// wide.
bool LookLikeDegrees(std::span<const KnownPosition> positions) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const auto& [name, position] : positions) {
    xs.push_back(position[0]);
    ys.push_back(position[1]);
  }
  const auto spread_of = [](const std::vector<double>& values) {
    return QuantileOrZero(values, 0.9) - QuantileOrZero(values, 0.1);
  };
  const double distance = std::max(std::abs(MedianOrZero(xs)), std::abs(MedianOrZero(ys)));
  const double spread = std::max(spread_of(xs), spread_of(ys));
  return distance <= 180 && spread > 0 && 1000 * spread < distance;
}

bool MovePieceToPositions(const GivenPositions& positions, ModelPiece& piece, Progress& progress) {
  const std::vector<Anchor> anchors = AnchorsOfPiece(positions, piece);
  const PositionsFit fit = FitToPositions(anchors);
  if (fit.is_collinear) {
    progress.Warning(fmt::format(
        "{}: the positions lie on one line, so their z is taken to point up", positions.title));
  }
  if (piece.frame_source == FrameSource::kKnownPositions && LeavesInPlace(fit.similarity, anchors))
    return false;
  // Positions in one plane cannot show that their frame is left-handed, except in this way.
  if (fit.similarity.rotation(2, 2) < -std::sqrt(0.5)) {
    progress.Warning(fmt::format(
        "{}: the model has been turned upside down; if z is to point up, exchange x and y",
        positions.title));
  }
  Transform(fit.similarity, piece);
  piece.frame_source = FrameSource::kKnownPositions;
  piece.georeference.reset();
  return true;
}

}  // namespace

GivenPositions::GivenPositions(std::string its_title, std::span<const KnownPosition> positions,
                               const ReadModel& database)
    : title(std::move(its_title)) {
  std::vector<std::string> names;
  for (const auto& [name, position] : positions) {
    names.push_back(name);
    if (!std::ranges::all_of(position,
                             [](double value) { return std::abs(value) < kMaxKnownCoordinate; }))
      Fail("{}: the position of {} is not finite, or is over the limit of {}", title, name,
           kMaxKnownCoordinate);
  }
  if (LookLikeDegrees(positions))
    Fail(
        "{}: x and y look like latitude and longitude, which are no Cartesian coordinates; convert "
        "them, as to UTM",
        title);
  const auto are_equal = [&](std::size_t a, std::size_t b) {
    return positions[a].position == positions[b].position;
  };
  for (const auto& [id, index] :
       MatchForeignNames(names, are_equal, database.catalog(), database.PhotoFolder(), title))
    by_image[id] = positions[index].position;
}

bool MoveToPositions(const GivenPositions& positions, SparseModel& model, Progress& progress) {
  bool has_changed = WithErrorSubject(positions.title, [&] {
    return MovePieceToPositions(positions, model.pieces.front(), progress);
  });
  for (std::size_t number = 1; number < model.pieces.size(); ++number) {
    try {
      has_changed |= MovePieceToPositions(positions, model.pieces[number], progress);
    } catch (const Error& error) {
      progress.Warning(fmt::format("{}: piece {} stays in its own frame: {}", positions.title,
                                   number, error.what()));
      // Its frame may be that of other positions, which no longer is the largest piece's.
      ModelPiece& piece = model.pieces[number];
      if (piece.frame_source == FrameSource::kRig) continue;
      has_changed |=
          std::exchange(piece.frame_source, FrameSource::kArbitrary) != FrameSource::kArbitrary;
    }
  }
  return has_changed;
}

std::optional<PositionsSummary> SummarizePositions(const GivenPositions& positions,
                                                   const ModelPiece& piece,
                                                   const ModelContext& context) {
  if (piece.frame_source != FrameSource::kKnownPositions) return std::nullopt;
  const std::vector<Anchor> anchors = AnchorsOfPiece(positions, piece);
  const double tolerance = kOutlierErrorPerTypicalError * TypicalErrorOf(anchors, {});
  PositionsSummary summary;
  std::vector<double> distances;
  for (const auto& [id, pose] : piece.images) {
    if (!positions.by_image.contains(id)) continue;
    const Eigen::Vector3d offset = anchors[distances.size()].ErrorUnder({});
    distances.push_back(offset.norm());
    summary.residuals.push_back({context.images.at(id).name,
                                 {offset.x(), offset.y(), offset.z()},
                                 offset.norm() > tolerance});
  }
  summary.max_residual = std::ranges::max(distances);
  summary.median_residual = MedianOrZero(std::move(distances));
  return summary;
}

}  // namespace tiepoint
