// With the basis Z and the reduced matrix S, the coarse matrix is Z' S Z. Its unknowns are the
// seven similarity motions of each cluster, followed by the shared intrinsics.

#include "multiview/adjustment/coarse_space.h"

#include <map>

#include "base/openmp_for.h"
#include "geometry/solvers/models.h"

namespace tiepoint {
namespace {

using Triplets = std::vector<Eigen::Triplet<double>>;

constexpr int kSimilarityMotions = 7;
constexpr int kMaxMotionsPerImage = kSimilarityMotions + kMaxFreeIntrinsics;
using SmallMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor,
                                  kMaxMotionsPerImage, kMaxMotionsPerImage>;

// The part of the basis that moves one image.
struct ImageMotions {
  // These are the motions' columns in the whole basis.
  std::vector<int> columns;
  // This has a row for each slot, and a column for each of those motions.
  SmallMatrix basis;

  // Images with equal keys have the same columns.
  std::pair<int, int> Key() const { return {columns.front(), columns.back()}; }
};

ImageMotions MotionsOf(std::size_t image, const BlockLayout& layout, const ImageClusters& clusters,
                       std::span<const BundleImage> images) {
  const int cluster = clusters.cluster_of_image[image];
  const CameraPose& pose = images[image].pose;
  const Eigen::Vector3d offset = pose.centre - images[clusters.images[cluster][0]].pose.centre;
  ImageMotions motions{{}, SmallMatrix::Zero(layout.block_size, kMaxMotionsPerImage)};
  motions.basis.block<3, 3>(0, 0).setIdentity();
  motions.basis.block<3, 1>(0, 3) = offset;
  if (layout.block_size >= kFirstIntrinsicSlot) {
    motions.basis.block<3, 3>(0, 4) = -CrossMatrix(offset);
    motions.basis.block<3, 3>(kFirstTurnSlot, 4) = -pose.rotation;
  }
  for (int i = 0; i < kSimilarityMotions; ++i)
    motions.columns.push_back(cluster * kSimilarityMotions + i);
  const int first_shared_column = static_cast<int>(clusters.size()) * kSimilarityMotions;
  for (int slot = 0; slot < layout.block_size; ++slot) {
    const int unknown = layout.UnknownsOf(image)[slot];
    if (unknown == BlockLayout::kHeld) {
      motions.basis.row(slot).setZero();
    } else if (clusters.cluster_of_unknown[unknown] == ImageClusters::kNoCluster) {
      motions.basis(slot, std::ssize(motions.columns)) = 1;
      motions.columns.push_back(first_shared_column + clusters.position_of_unknown[unknown]);
    }
  }
  motions.basis.conservativeResize(Eigen::NoChange, std::ssize(motions.columns));
  return motions;
}

// Returns Z' U Z for the rows of some images, where U is the upper triangle of S with its diagonal
// blocks halved, so that S = U + U'.
Triplets ProjectRows(const ReducedSystem& system, std::span<const std::size_t> rows,
                     std::span<const ImageMotions> motions) {
  struct Sum {
    const ImageMotions* of_row;
    const ImageMotions* of_column;
    SmallMatrix value;
  };
  std::map<std::pair<std::pair<int, int>, std::pair<int, int>>, Sum> sums;
  for (const std::size_t row : rows) {
    const std::span<const Covisibility> columns = system.ColumnsOf(row);
    for (std::size_t position = 0; position < columns.size(); ++position) {
      const ImageMotions& left = motions[row];
      const ImageMotions& right = motions[columns[position].other_image];
      const SmallMatrix half = system.BlockAt(row, position).lazyProduct(right.basis);
      SmallMatrix product = left.basis.transpose().lazyProduct(half);
      if (position == 0) product /= 2;
      const auto [entry, is_new] =
          sums.try_emplace({left.Key(), right.Key()}, &left, &right, product);
      if (!is_new) entry->second.value += product;
    }
  }
  Triplets triplets;
  for (const auto& [key, sum] : sums) {
    for (int i = 0; i < sum.value.rows(); ++i) {
      for (int j = 0; j < sum.value.cols(); ++j)
        triplets.emplace_back(sum.of_row->columns[i], sum.of_column->columns[j], sum.value(i, j));
    }
  }
  return triplets;
}

Triplets BasisEntries(const BlockLayout& layout, const ImageClusters& clusters,
                      std::span<const ImageMotions> motions) {
  Triplets entries;
  for (std::size_t image = 0; image < motions.size(); ++image) {
    for (int slot = 0; slot < std::min(layout.block_size, kFirstIntrinsicSlot); ++slot) {
      const int unknown = layout.UnknownsOf(image)[slot];
      if (unknown == BlockLayout::kHeld) continue;
      for (int i = 0; i < kSimilarityMotions; ++i) {
        const double value = motions[image].basis(slot, i);
        if (value != 0) entries.emplace_back(unknown, motions[image].columns[i], value);
      }
    }
  }
  int column = static_cast<int>(clusters.size()) * kSimilarityMotions;
  for (const int unknown : clusters.shared_unknowns) entries.emplace_back(unknown, column++, 1);
  return entries;
}

}  // namespace

CoarseSpace::CoarseSpace(const ReducedSystem& system, const ImageClusters& clusters,
                         std::span<const BundleImage> images, int threads) {
  const BlockLayout& layout = system.layout();
  std::vector<ImageMotions> motions(images.size());
  OpenMpParallelForInChunks(images.size(), threads, [&](std::size_t image) {
    if (layout.HasUnknowns(image)) motions[image] = MotionsOf(image, layout, clusters, images);
  });
  const Eigen::Index size =
      std::ssize(clusters.images) * kSimilarityMotions + std::ssize(clusters.shared_unknowns);
  const Triplets entries = BasisEntries(layout, clusters, motions);
  basis_.resize(layout.unknown_count, size);
  basis_.setFromTriplets(entries.begin(), entries.end());

  std::vector<Triplets> by_cluster(clusters.size());
  OpenMpParallelFor(clusters.size(), threads, [&](std::size_t cluster) {
    by_cluster[cluster] = ProjectRows(system, clusters.images[cluster], motions);
  });
  Triplets triplets;
  for (const Triplets& part : by_cluster) triplets.insert(triplets.end(), part.begin(), part.end());
  Eigen::SparseMatrix<double> upper(size, size);
  upper.setFromTriplets(triplets.begin(), triplets.end());
  Eigen::SparseMatrix<double> matrix = upper + Eigen::SparseMatrix<double>(upper.transpose());
  // Some motions move nothing, such as the scaling of a single image, and others repeat each other.
  for (Eigen::Index i = 0; i < size; ++i) {
    double& diagonal = matrix.coeffRef(i, i);
    diagonal = diagonal > 0 ? diagonal * (1 + 1e-10) : 1;
  }
  factor_.compute(matrix);
}

}  // namespace tiepoint
