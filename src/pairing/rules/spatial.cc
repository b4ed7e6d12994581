// The spatial rule. It pairs each image with its nearest neighbours by position, which a k-d tree
// finds. Images without a plausible position are paired by appearance. Known poses also tell where
// the cameras look, which then counts as three more coordinates.

#include <fmt/format.h>

#include <Eigen/Core>
#include <cmath>
#include <map>
#include <nanoflann.hpp>

#include "base/median.h"
#include "pairing/rules/rule.h"

namespace tiepoint {
namespace {

// A position is an outlier if its furthest neighbour is more than this many times as far as that of
// the median image.
constexpr double kMaxNeighbourRadiusOverMedian = 20;

// A position, with the index of its image.
using PositionWithImageIndex = std::pair<CameraPositionMetres, std::size_t>;
using PositionMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Returns the finite positions, except those that more than `neighbours` images share exactly. A
// GPS receiver that has lost its signal may write its last position again and again.
std::vector<PositionWithImageIndex> PlausibleImagePositions(const ImageCollection& images,
                                                            int neighbours) {
  std::vector<PositionWithImageIndex> fixes;
  std::map<CameraPositionMetres, int> repeats;
  for (std::size_t i = 0; i < images.size(); ++i) {
    const CameraPositionMetres position = images.positions[i].value_or(CameraPositionMetres{NAN});
    const auto [x, y, z] = position;
    if (!std::isfinite(x + y + z)) continue;
    fixes.emplace_back(position, i);
    ++repeats[position];
  }
  if (!images.directions.empty()) return fixes;
  std::erase_if(fixes,
                [&](const PositionWithImageIndex& fix) { return repeats[fix.first] > neighbours; });
  return fixes;
}

// Returns the median distance from a point to the furthest of its `neighbours` nearest.
double MedianNeighbourRadius(const PositionMatrix& points, int neighbours) {
  const nanoflann::KDTreeEigenMatrixAdaptor<PositionMatrix> tree(3, points);
  std::vector<Eigen::Index> nearest(std::min<Eigen::Index>(neighbours + 1, points.rows()));
  std::vector<double> squared_distances(nearest.size());
  std::vector<double> radii(points.rows());
  for (Eigen::Index i = 0; i < points.rows(); ++i) {
    tree.query(points.row(i).data(), nearest.size(), nearest.data(), squared_distances.data());
    radii[i] = std::sqrt(squared_distances.back());
  }
  return MedianOrZero(std::move(radii));
}

// A turn by one radian counts like a move across a neighbourhood of twice as many images, so that
// no unit of length has to be known.
PositionMatrix CoordinatesForSearch(const ImageCollection& images,
                                    const std::vector<PositionWithImageIndex>& fixes,
                                    int neighbours) {
  PositionMatrix points(fixes.size(), 3);
  for (Eigen::Index i = 0; i < points.rows(); ++i)
    points.row(i) = Eigen::RowVector3d(fixes[i].first.data());
  if (images.directions.empty()) return points;
  const double radius = MedianNeighbourRadius(points, 2 * neighbours);
  points.conservativeResize(Eigen::NoChange, 6);
  for (Eigen::Index i = 0; i < points.rows(); ++i) {
    points.row(i).tail(3) =
        (radius > 0 ? radius : 1) * Eigen::RowVector3d(images.directions[fixes[i].second].data());
  }
  return points;
}

// Pairs each image with its `neighbours` nearest. Returns the images that have no plausible
// position.
std::vector<std::size_t> AddPairsByPosition(const ImageCollection& images, int neighbours,
                                            ImageIndexPairs& pairs) {
  const std::vector<PositionWithImageIndex> fixes = PlausibleImagePositions(images, neighbours);
  const PositionMatrix points = CoordinatesForSearch(images, fixes, neighbours);
  const nanoflann::KDTreeEigenMatrixAdaptor<PositionMatrix> tree(static_cast<int>(points.cols()),
                                                                 points);
  std::vector<Eigen::Index> nearest(std::min<std::size_t>(neighbours + 1, fixes.size()));
  std::vector<double> squared_distances(nearest.size());
  // Each fix's radius is the distance to the furthest of its neighbours.
  std::vector<double> radii;
  radii.reserve(fixes.size());
  for (Eigen::Index i = 0; i < points.rows(); ++i) {
    const std::size_t image = fixes[i].second;
    tree.query(points.row(i).data(), nearest.size(), nearest.data(), squared_distances.data());
    radii.push_back(std::sqrt(squared_distances.back()));
    for (const Eigen::Index other : nearest) {
      if (fixes[other].second != image)
        pairs.push_back(SortedIndexPair(image, fixes[other].second));
    }
  }
  const double median_radius = MedianOrZero(radii);

  std::vector<bool> is_located(images.size());
  for (std::size_t i = 0; i < fixes.size(); ++i) {
    // With no more than `neighbours` fixes, all are each other's neighbours, so their positions
    // select nothing.
    is_located[fixes[i].second] =
        std::ssize(fixes) > neighbours && radii[i] <= kMaxNeighbourRadiusOverMedian * median_radius;
  }
  std::vector<std::size_t> unlocated;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!is_located[i]) unlocated.push_back(i);
  }
  return unlocated;
}

void ProposeByPosition(const ImageCollection& images, const PairingOptions& options,
                       PairProposals& proposals) {
  const std::vector<std::size_t> unlocated =
      AddPairsByPosition(images, 2 * options.neighbours, proposals.pairs);
  if (unlocated.empty()) return;
  proposals.images_to_pair_by_appearance.insert(unlocated.begin(), unlocated.end());
  // If there are too few fixes to select neighbours, their images are paired by appearance too, but
  // the notice does not call their positions unusable.
  const std::size_t plausible = PlausibleImagePositions(images, 2 * options.neighbours).size();
  const std::size_t unusable = std::cmp_greater(plausible, 2 * options.neighbours)
                                   ? unlocated.size()
                                   : images.size() - plausible;
  if (unusable == 0) return;
  proposals.notices.push_back(
      fmt::format("{} of {} images have no usable position, and are paired by appearance", unusable,
                  images.size()));
}

PairingRuleNeeds SpatialRuleNeeds(const PairingOptions& /*options*/) {
  return {.positions = true, .signatures = true, .follow_up_rounds = true};
}

}  // namespace

extern const PairingRule kSpatialRule{"spatial", ProposeByPosition, SpatialRuleNeeds};

}  // namespace tiepoint
