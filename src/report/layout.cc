// Lays out the view graph in the plane.
//
// An edge with n inliers is given the length 1 / sqrt(n). For each connected component:
//
// 1. A few pivots are chosen, each as far as possible from those before it, and Dijkstra's
//    algorithm finds the distance from each pivot to every image.
// 2. Pivot MDS turns those distances into first positions (Brandes and Pich, "Eigensolver Methods
//    for Progressive Multidimensional Scaling of Large Data", 2006).
// 3. Stress majorization refines them one image at a time (Gansner, Koren and North, "Graph Drawing
//    by Stress Majorization", 2004), with terms for the image's neighbours and the pivots alone:
//
//      x_i <- sum_j w_ij (x_j + d_ij (x_i - x_j) / |x_i - x_j|) / sum_j w_ij,   w_ij = 1 / d_ij.
//
// The components are then packed into rows. Images with GPS are placed by their fixes instead.

#include "report/layout.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <queue>

#include "base/median.h"
#include "geometry/cameras/earth.h"

namespace tiepoint::report {
namespace {

using Eigen::Vector2d;
// A set of images, as indices into ReportContents::images.
using ImageIndexGroup = std::vector<std::size_t>;

constexpr std::size_t kMaxMdsPivots = 24;
constexpr int kMdsPowerIterations = 60;
constexpr int kStressMajorizationSweeps = 40;

// Calls `visit(other_image, inliers)` for each verified pair of the image with that index.
template <class Visit>
void ForEachNeighbour(const ReportContents& contents, std::size_t index, const Visit& visit) {
  const ReportImage& image = contents.images[index];
  for (const std::size_t i : std::span(image.pairs).first(image.verified_pair_count))
    visit(contents.pairs[i].OtherImageIndex(index), contents.pairs[i].inliers());
}

double ViewGraphEdgeLength(int inliers) { return 1 / std::sqrt(inliers); }

// Returns the length of the shortest path from the image `from` to each image of its group, which
// must be sorted.
Eigen::VectorXd ShortestPathLengths(const ReportContents& contents, const ImageIndexGroup& group,
                                    std::size_t from) {
  const auto row_of = [&](std::size_t image) {
    return std::ranges::lower_bound(group, image) - group.begin();
  };
  Eigen::VectorXd distances = Eigen::VectorXd::Constant(std::ssize(group), INFINITY);
  // The queue holds negated distances, so that its top is the nearest image.
  std::priority_queue<std::pair<double, std::size_t>> front;
  distances[row_of(from)] = 0;
  front.emplace(0, from);
  while (!front.empty()) {
    const double distance = -front.top().first;
    const std::size_t image = front.top().second;
    front.pop();
    if (distance > distances[row_of(image)]) continue;
    ForEachNeighbour(contents, image, [&](std::size_t other, int inliers) {
      double& known = distances[row_of(other)];
      if (distance + ViewGraphEdgeLength(inliers) >= known) return;
      known = distance + ViewGraphEdgeLength(inliers);
      front.emplace(-known, other);
    });
  }
  return distances;
}

// Returns positions, up to scale, from distances that have a row for each image and a column for
// each pivot. They are the two principal components of the double-centred squared distances, found
// by power iteration.
Eigen::MatrixX2d PivotMds(const Eigen::MatrixXd& distances) {
  Eigen::MatrixXd centred = distances.array().square();
  centred.rowwise() -= centred.colwise().mean().eval();
  centred.colwise() -= centred.rowwise().mean().eval();
  Eigen::MatrixX2d positions(centred.rows(), 2);
  for (int axis = 0; axis < 2; ++axis) {
    Eigen::VectorXd direction = Eigen::VectorXd::LinSpaced(centred.cols(), 1, 2).array().square();
    for (int i = 0; i < kMdsPowerIterations; ++i)
      direction = (centred.transpose() * (centred * direction).eval()).normalized();
    positions.col(axis) = centred * direction;
    centred -= positions.col(axis) * direction.transpose();
  }
  return positions;
}

// Sets the positions of one connected component, and returns the size of their bounding box. The
// box's top left corner is the origin, and each image gets an area of about 1.
Vector2d LayOutConnectedComponent(const ReportContents& contents, const ImageIndexGroup& group,
                                  std::vector<Vector2d>& positions) {
  if (group.size() == 1) {
    positions[group[0]] = Vector2d::Zero();
    return Vector2d::Zero();
  }
  Eigen::MatrixXd distances(group.size(), std::min(group.size(), kMaxMdsPivots));
  std::vector<std::size_t> pivots;
  for (Eigen::Index column = 0, farthest = 0; column < distances.cols(); ++column) {
    pivots.push_back(group[farthest]);
    distances.col(column) = ShortestPathLengths(contents, group, pivots.back());
    distances.leftCols(column + 1).rowwise().minCoeff().maxCoeff(&farthest);
  }
  const Eigen::MatrixX2d axes = PivotMds(distances);
  const double to_lengths = distances.maxCoeff() / 2 / axes.cwiseAbs().maxCoeff();
  for (std::size_t row = 0; row < group.size(); ++row)
    positions[group[row]] = to_lengths * axes.row(row);
  // Each sweep moves every image to where its distances from its neighbours and from the pivots
  // best match the graph's. In a small group every image is a pivot, so the neighbours add nothing.
  for (int sweep = 0; sweep < kStressMajorizationSweeps; ++sweep) {
    for (std::size_t row = 0; row < group.size(); ++row) {
      Vector2d& position = positions[group[row]];
      Eigen::Vector3d sum = Eigen::Vector3d::Zero();
      const auto add_term = [&](std::size_t other, double length) {
        const Vector2d target =
            positions[other] + length * (position - positions[other]).normalized();
        if (length > 0) sum += target.homogeneous() / length;
      };
      ForEachNeighbour(contents, group[row], [&](std::size_t other, int inliers) {
        if (group.size() > kMaxMdsPivots) add_term(other, ViewGraphEdgeLength(inliers));
      });
      for (std::size_t i = 0; i < pivots.size(); ++i) add_term(pivots[i], distances(row, i));
      position = sum.hnormalized();
    }
  }
  Eigen::AlignedBox2d box;
  for (const std::size_t image : group) box.extend(positions[image]);
  const double scale = 1.5 * std::sqrt(group.size()) / box.sizes().maxCoeff();
  for (const std::size_t image : group) positions[image] = scale * (positions[image] - box.min());
  return scale * box.sizes();
}

// Lays out each group, and packs the groups into rows that begin at `origin`. `spacing` is the
// typical distance between two images. The isolated images begin a row of their own.
void LayOutComponentsInRows(const ReportContents& contents,
                            const std::vector<ImageIndexGroup>& groups, const Vector2d& origin,
                            double spacing, std::vector<Vector2d>& positions) {
  const double row_width = 1.7 * std::sqrt(contents.images.size());
  Vector2d corner = Vector2d::Zero();
  double bottom = 0;
  bool among_singles = false;
  for (const ImageIndexGroup& group : groups) {
    const Vector2d size = LayOutConnectedComponent(contents, group, positions);
    const bool is_first_single = group.size() == 1 && !std::exchange(among_singles, true);
    if (corner.x() > 0 && (is_first_single || corner.x() + size.x() > row_width))
      corner = {0, bottom + 1};
    for (const std::size_t image : group)
      positions[image] = origin + spacing * (corner + positions[image]);
    bottom = std::max(bottom, corner.y() + size.y());
    corner.x() += size.x() + 1;
  }
}

// Projects the fixes of the images `with_gps` onto the plane that touches the earth at their
// median, and returns their bounding box. A stray fix is pulled towards the centre, because the
// others would otherwise shrink to one dot.
Eigen::AlignedBox2d PlaceByGps(const ReportContents& contents, const ImageIndexGroup& with_gps,
                               std::vector<Vector2d>& positions) {
  const auto point_of = [&](std::size_t image) {
    GpsFix fix = contents.images[image].gps.value_or(GpsFix());
    fix.altitude_m.reset();
    return Eigen::Vector3d(EarthCentredMetres(fix).data());
  };
  const auto quantile = [&](double share, const auto& value_of) {
    std::vector<double> values(with_gps.size());
    std::ranges::transform(with_gps, values.begin(), value_of);
    return QuantileOrZero(std::move(values), share);
  };
  Eigen::Vector3d centre;
  for (int axis = 0; axis < 3; ++axis)
    centre[axis] = quantile(0.5, [&](std::size_t image) { return point_of(image)[axis]; });
  const Eigen::Vector3d east = Eigen::Vector3d::UnitZ().cross(centre).normalized();
  const Eigen::Vector3d south = east.cross(centre).normalized();
  const double max_radius =
      4 * quantile(0.8, [&](std::size_t image) { return (point_of(image) - centre).norm(); });
  Eigen::AlignedBox2d box;
  for (const std::size_t image : with_gps) {
    const Eigen::Vector3d offset = point_of(image) - centre;
    const Vector2d position(offset.dot(east), offset.dot(south));
    positions[image] = position.normalized() * std::min(position.norm(), max_radius);
    box.extend(positions[image]);
  }
  return box;
}

// Places each image that has no position yet at the mean of its placed neighbours, weighted by
// inliers. It works breadth first from the images in `order`, which have positions.
void PlaceRemainingImagesAmongNeighbours(const ReportContents& contents, ImageIndexGroup order,
                                         std::vector<Vector2d>& positions) {
  for (std::size_t next = 0; next < order.size(); ++next) {
    ForEachNeighbour(contents, order[next], [&](std::size_t image, int /*inliers*/) {
      if (positions[image].allFinite()) return;
      Eigen::Vector3d sum = Eigen::Vector3d::Zero();
      ForEachNeighbour(contents, image, [&](std::size_t other, int inliers) {
        if (positions[other].allFinite()) sum += inliers * positions[other].homogeneous();
      });
      positions[image] = sum.hnormalized();
      order.push_back(image);
    });
  }
}

}  // namespace

ViewGraphLayout LayOutViewGraph(const ReportContents& contents) {
  ViewGraphLayout layout{std::vector(contents.images.size(), Vector2d(NAN, NAN))};
  ImageIndexGroup with_gps;
  for (std::size_t i = 0; i < contents.images.size(); ++i) {
    const std::optional<GpsFix>& fix = contents.images[i].gps;
    if (fix && std::isfinite(fix->latitude_degrees + fix->longitude_degrees)) with_gps.push_back(i);
  }
  std::vector<ImageIndexGroup> groups = contents.ConnectedComponents();
  Vector2d origin = Vector2d::Zero();
  double spacing = 1;
  const auto box =
      with_gps.empty() ? Eigen::AlignedBox2d() : PlaceByGps(contents, with_gps, layout.positions);
  layout.in_metres = !with_gps.empty() && box.sizes().maxCoeff() > 1;
  if (layout.in_metres) {
    PlaceRemainingImagesAmongNeighbours(contents, with_gps, layout.positions);
    std::erase_if(groups, [&](const ImageIndexGroup& group) {
      return layout.positions[group[0]].allFinite();
    });
    spacing = box.sizes().maxCoeff() / 1.5 / std::sqrt(contents.images.size());
    origin = {box.min().x(), box.max().y() + 2 * spacing};
  }
  LayOutComponentsInRows(contents, groups, origin, spacing, layout.positions);
  return layout;
}

std::vector<std::size_t> OrderImagesByOverlap(const ReportContents& contents) {
  std::vector<std::size_t> order;
  // This holds the inliers that each image shares with those already in the order, or -1 once the
  // image is in it.
  std::vector<double> shared_inliers(contents.images.size());
  for (const ImageIndexGroup& group : contents.ConnectedComponents()) {
    std::priority_queue<std::pair<double, std::size_t>> front;
    front.emplace(0, group[0]);
    while (!front.empty()) {
      const std::size_t image = front.top().second;
      front.pop();
      if (std::exchange(shared_inliers[image], -1) < 0) continue;
      order.push_back(image);
      ForEachNeighbour(contents, image, [&](std::size_t other, int inliers) {
        if (shared_inliers[other] < 0) return;
        shared_inliers[other] += inliers;
        front.emplace(shared_inliers[other], other);
      });
    }
  }
  return order;
}

}  // namespace tiepoint::report
