#include "report/model_view.h"

#include <algorithm>
#include <cmath>

#include "base/median.h"

namespace tiepoint::report {
namespace {

using Eigen::Vector3d;

// This share of the points lies within the view's unit, so that a few far ones do not shrink it.
constexpr double kShareOfPointsInView = 0.9;
// Coordinates are cut off at this many units, so that they fit an int.
constexpr double kMaxViewUnits = 1000;

// Returns a rotation that depends only on how the cameras are turned relative to each other. It
// takes their mean direction of up to z, and the first camera's rows as nearly as it can to x.
Eigen::Matrix3d UprightRotationOf(std::span<const CameraPose> poses) {
  const Eigen::Matrix3d& first = poses.front().rotation;
  Vector3d down = Vector3d::Zero();
  for (const CameraPose& pose : poses) down += first * pose.rotation.row(1).transpose();
  return Eigen::Quaterniond::FromTwoVectors(down, -Vector3d::UnitZ()).matrix() * first;
}

Vector3d MedianPositionOf(std::span<const Vector3d> positions) {
  Vector3d median;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> values;
    values.reserve(positions.size());
    for (const Vector3d& position : positions) values.push_back(position[axis]);
    median[axis] = MedianOrZero(std::move(values));
  }
  return median;
}

void AppendInSteps(const Vector3d& vector, std::vector<int>& out) {
  for (const double value : vector) {
    out.push_back(static_cast<int>(
        std::lround(kViewStepsPerUnit * std::clamp(value, -kMaxViewUnits, kMaxViewUnits))));
  }
}

PieceView MakePieceView(const ReportPiece& piece, const ReportContents& contents,
                        std::size_t sample_size) {
  PieceView view;
  std::vector<CameraPose> poses;
  poses.reserve(piece.images.size());
  for (const std::size_t image : piece.images)
    poses.push_back(contents.images[image].placement.value_or(Placement()).pose);
  const Eigen::Matrix3d turn =
      piece.frame_source == FrameSource::kArbitrary || piece.frame_source == FrameSource::kRig
          ? Eigen::Matrix3d::Identity()
          : UprightRotationOf(poses);
  std::vector<Vector3d> centres;
  centres.reserve(poses.size());
  for (const CameraPose& pose : poses) centres.emplace_back(turn * pose.centre);
  std::vector<Vector3d> points;
  for (std::size_t i = 0; i < sample_size; ++i) {
    const std::size_t point = i * piece.points.size() / sample_size;
    points.emplace_back(turn * Vector3d(piece.points.positions[point].data()));
    const auto [red, green, blue] = piece.points.colours[point];
    view.colours.push_back((red / 16 << 8) | (green / 16 << 4) | (blue / 16));
  }
  const Vector3d origin =
      (MedianPositionOf(centres) + MedianPositionOf(points.empty() ? centres : points)) / 2;
  std::vector<double> distances;
  distances.reserve(points.size());
  for (const Vector3d& point : points) distances.push_back((point - origin).norm());
  double unit = QuantileOrZero(std::move(distances), kShareOfPointsInView);
  for (const Vector3d& centre : centres) unit = std::max(unit, (centre - origin).norm());
  const double scale = unit > 0 ? 1 / unit : 1;

  for (const CameraPose& pose : poses) {
    AppendInSteps(scale * (turn * pose.centre - origin), view.poses);
    AppendInSteps(turn * pose.rotation.row(0).transpose(), view.poses);
    AppendInSteps(turn * pose.rotation.row(2).transpose(), view.poses);
  }
  for (const Vector3d& point : points) AppendInSteps(scale * (point - origin), view.positions);
  return view;
}

}  // namespace

std::vector<PieceView> MakePieceViews(const ReportContents& contents, std::size_t max_points) {
  std::size_t total = 0;
  for (const ReportPiece& piece : contents.pieces) total += piece.points.size();
  std::vector<PieceView> views;
  views.reserve(contents.pieces.size());
  for (const ReportPiece& piece : contents.pieces) {
    const std::size_t count = piece.points.size();
    views.push_back(
        MakePieceView(piece, contents, total > max_points ? count * max_points / total : count));
  }
  return views;
}

}  // namespace tiepoint::report
