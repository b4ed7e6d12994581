// The points are eliminated as if every image were free, so that rigs add nothing to the innermost
// loop. The images' steps are then a linear function x = T y of the true unknowns, and the reduced
// system S x = b becomes T' S T y = T' b.
//
// A step is a shift and a turn, as in CameraPose::Move(). Let the leader of a frame have the
// rotation R, the rig the rotation F, and a follower the pose (Q, q) relative to the leader. With
// the steps m of the two mounts,
//
//   x_follower = A (x_leader - B m_leader) + B m_follower,   A = [I, R' [q]x; 0, Q],
//                                                            B = [F', 0; 0, I].
//
// A rig has several times fewer frames than images, and a Cholesky factor solves for them exactly.

#include "multiview/adjustment/rig_system.h"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <map>

#include "base/inline.h"
#include "base/openmp_for.h"

namespace tiepoint {
namespace {

using Eigen::VectorXd;
using TermsByImage = std::vector<std::vector<RigSystem::Term>>;
// The blocks of a matrix, by their first row and column.
using BlocksByCorner = std::map<std::pair<int, int>, RigSystem::Term::Matrix>;

constexpr int kPoseUnknowns = kFirstIntrinsicSlot;
// A sparse factor is slower than a dense one if the matrix has more than this share of entries.
constexpr double kMaxDensityOfSparseFactor = 0.2;
// The images' damping does not reach a change of mounts that moves no image, and so this does.
constexpr double kRelativeRegularisation = 1e-12;

// Returns the lower triangle of T' S T for the rows of S from `first` to before `end`. The blocks
// on its diagonal are whole.
BlocksByCorner ContractRows(const ReducedSystem& system, const TermsByImage& terms,
                            std::size_t first, std::size_t end) {
  BlocksByCorner sums;
  const auto add = [&](int row, int column, const RigSystem::Term::Matrix& block) {
    if (row < column) return;
    const auto [entry, is_new] = sums.try_emplace({row, column}, block);
    if (!is_new) entry->second += block;
  };
  for (std::size_t image = first; image < end; ++image) {
    const std::span<const Covisibility> columns = system.ColumnsOf(image);
    for (std::size_t position = 0; position < columns.size(); ++position) {
      for (const RigSystem::Term& right : terms[columns[position].other_image]) {
        for (const RigSystem::Term& left : terms[image]) {
          const RigSystem::Term::Matrix half =
              system.BlockAt(image, position)
                  .block(left.first_slot, right.first_slot, left.derivative.rows(),
                         right.derivative.rows())
                  .lazyProduct(right.derivative);
          const RigSystem::Term::Matrix block = left.derivative.transpose().lazyProduct(half);
          add(left.first_unknown, right.first_unknown, block);
          if (position > 0) add(right.first_unknown, left.first_unknown, block.transpose());
        }
      }
    }
  }
  return sums;
}

// Returns the lower triangle of T' S T. The chunks are fixed, and so is the order of the sums.
Eigen::SparseMatrix<double> ContractMatrix(const ReducedSystem& system, const TermsByImage& terms,
                                           int size, int threads) {
  std::vector<BlocksByCorner> chunks(DivideRoundingUp(terms.size(), kItemsPerChunk));
  OpenMpParallelFor(chunks.size(), threads, [&](std::size_t i) {
    chunks[i] = ContractRows(system, terms, i * kItemsPerChunk,
                             std::min(terms.size(), (i + 1) * kItemsPerChunk));
  });
  std::vector<Eigen::Triplet<double>> entries;
  for (BlocksByCorner& chunk : chunks) {
    for (const auto& [corner, block] : std::exchange(chunk, {})) {
      for (int j = 0; j < block.cols(); ++j) {
        for (int i = corner.first == corner.second ? j : 0; i < block.rows(); ++i)
          entries.emplace_back(corner.first + i, corner.second + j, block(i, j));
      }
    }
  }
  Eigen::SparseMatrix<double> lower(size, size);
  lower.setFromTriplets(entries.begin(), entries.end());
  for (int i = 0; i < size; ++i) lower.coeffRef(i, i) *= 1 + kRelativeRegularisation;
  return lower;
}

std::optional<VectorXd> SolveByCholesky(const Eigen::SparseMatrix<double>& lower,
                                        const VectorXd& right_side) {
  const auto solve_with = [&](const auto& factor) -> std::optional<VectorXd> {
    if (factor.info() != Eigen::Success) return std::nullopt;
    return factor.solve(right_side);
  };
  const double density = 2.0 * lower.nonZeros() / lower.rows() / lower.cols();
  if (density < kMaxDensityOfSparseFactor)
    return solve_with(Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(lower));
  return solve_with(Eigen::LLT<Eigen::MatrixXd>(Eigen::MatrixXd(lower)));
}

}  // namespace

RigSystem::RigSystem(const Bundle& bundle, const MeasurementIndex& index, const BlockLayout& layout)
    : constant_terms_(bundle.images.size()),
      unknown_of_mount_(bundle.rigs.mounts.size(), BlockLayout::kHeld) {
  const auto add_unknowns = [&](int count) {
    return std::exchange(unknown_count_, unknown_count_ + count);
  };
  ChooseLeaders(bundle, index);
  std::vector<bool> follows(bundle.images.size());
  for (const auto& [own, leader, has_measurements] : followers_) {
    follows[own.image] = true;
    for (const std::uint32_t mount : {own.mount, leader.mount}) {
      if (has_measurements && !bundle.rigs.mounts[mount].is_fixed &&
          unknown_of_mount_[mount] == BlockLayout::kHeld)
        unknown_of_mount_[mount] = add_unknowns(kPoseUnknowns);
    }
  }
  std::map<int, int> renumbered;
  const auto is_free = [](int unknown) { return unknown != BlockLayout::kHeld; };
  const auto add_term = [&](std::size_t image, int first_slot, int slot_count) {
    const std::span<const int> slots = layout.UnknownsOf(image).subspan(first_slot, slot_count);
    const auto count = static_cast<int>(std::ranges::count_if(slots, is_free));
    if (count == 0) return;
    const auto first = std::ranges::find_if(slots, is_free);
    if (!renumbered.contains(*first)) renumbered[*first] = add_unknowns(count);
    constant_terms_[image].push_back({first_slot + static_cast<int>(first - slots.begin()),
                                      renumbered[*first], Term::Matrix::Identity(count, count)});
  };
  for (std::size_t image = 0; image < follows.size(); ++image) {
    if (!follows[image]) add_term(image, 0, kPoseUnknowns);
    add_term(image, kFirstIntrinsicSlot, layout.block_size - kFirstIntrinsicSlot);
  }
}

void RigSystem::ChooseLeaders(const Bundle& bundle, const MeasurementIndex& index) {
  const auto is_held = [&](MountedImage one) {
    return bundle.images[one.image].freedom != PoseFreedom::kFree;
  };
  for (const std::vector<MountedImage>& frame : bundle.rigs.frames) {
    const MountedImage leader = std::ranges::max(frame, {}, [&](MountedImage one) {
      return std::pair(is_held(one), index[one.image].size());
    });
    // Such a frame has no place in the bundle.
    if (!is_held(leader) && index[leader.image].empty()) continue;
    for (const MountedImage one : frame) {
      if (one.image != leader.image && !is_held(one))
        followers_.push_back({one, leader, !index[one.image].empty()});
    }
  }
}

void RigSystem::PlaceFollowers(const BundleRigs& rigs, std::span<BundleImage> images) const {
  for (const auto& [own, leader, has_measurements] : followers_)
    images[own.image].pose = rigs.PoseOfMate(own, leader, images[leader.image].pose);
}

TermsByImage RigSystem::TermsAt(const Bundle& bundle) const {
  using PoseMatrix = Eigen::Matrix<double, kPoseUnknowns, kPoseUnknowns>;
  TermsByImage terms = constant_terms_;
  for (const auto& [own, leader, has_measurements] : followers_) {
    if (!has_measurements) continue;
    const BundleImage& leading = bundle.images[leader.image];
    const CameraPose& leading_mount = bundle.rigs.mounts[leader.mount].pose;
    const CameraPose relative = PoseRelativeTo(leading_mount, bundle.rigs.mounts[own.mount].pose);
    PoseMatrix by_leader = PoseMatrix::Identity();
    by_leader.topRightCorner<3, 3>() =
        leading.pose.rotation.transpose() * CrossMatrix(relative.centre);
    by_leader.bottomRightCorner<3, 3>() = relative.rotation;
    PoseMatrix by_mount = PoseMatrix::Identity();
    by_mount.topLeftCorner<3, 3>() = leading.pose.rotation.transpose() * leading_mount.rotation;
    const auto add = [&](int first_unknown, const PoseMatrix& derivative) {
      if (first_unknown != BlockLayout::kHeld)
        terms[own.image].push_back({0, first_unknown, derivative});
    };
    if (leading.freedom == PoseFreedom::kFree)
      add(constant_terms_[leader.image].front().first_unknown, by_leader);
    add(unknown_of_mount_[own.mount], by_mount);
    add(unknown_of_mount_[leader.mount], -by_leader * by_mount);
  }
  return terms;
}

std::optional<VectorXd> RigSystem::Solve(const ReducedSystem& system, const Bundle& bundle,
                                         int threads, std::vector<BundleMount>& mounts) const {
  const TermsByImage terms = TermsAt(bundle);
  // Calls `visit(slots, unknowns, derivative)` for each term, where the first two are ranges.
  const auto for_each_term = [&](const auto& visit) {
    for (Eigen::Index image = 0; image < std::ssize(terms); ++image) {
      for (const auto& [first_slot, first_unknown, derivative] : terms[image]) {
        visit(Eigen::seqN(image * system.layout().block_size + first_slot, derivative.rows()),
              Eigen::seqN(first_unknown, derivative.cols()), derivative);
      }
    }
  };
  VectorXd right_side = VectorXd::Zero(unknown_count_);
  for_each_term([&](auto slots, auto unknowns, const Term::Matrix& derivative) {
    right_side(unknowns) += derivative.transpose().lazyProduct(system.right_side()(slots));
  });
  const std::optional<VectorXd> solution =
      SolveByCholesky(ContractMatrix(system, terms, unknown_count_, threads), right_side);
  if (!solution || !solution->allFinite()) return std::nullopt;
  VectorXd steps = VectorXd::Zero(system.right_side().size());
  for_each_term([&](auto slots, auto unknowns, const Term::Matrix& derivative) {
    steps(slots) += derivative.lazyProduct((*solution)(unknowns));
  });
  mounts = bundle.rigs.mounts;
  for (std::size_t mount = 0; mount < mounts.size(); ++mount) {
    if (const int first = unknown_of_mount_[mount]; first != BlockLayout::kHeld)
      mounts[mount].pose.Move(solution->segment<3>(first),
                              solution->segment<3>(first + kFirstTurnSlot));
  }
  return steps;
}

}  // namespace tiepoint
