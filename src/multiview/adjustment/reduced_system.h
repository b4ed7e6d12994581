#pragma once

// The reduced camera system: the normal equations that remain when the points are eliminated.
//
// Each image has a block of slots: three for the shift of its centre, three for its turn if the
// block has room, and then its camera's free intrinsics. The matrix is stored by these blocks, as
// if no two images shared a camera. A layout maps the slots to the unknowns, and the slots of one
// unknown add up. So all blocks have one size, and each row of them can be built on its own.

#include <Eigen/Core>
#include <utility>

#include "multiview/adjustment/measurement_index.h"

namespace tiepoint {

constexpr int kFirstTurnSlot = 3;
constexpr int kFirstIntrinsicSlot = 6;
constexpr int kMaxBlockSize = kFirstIntrinsicSlot + kMaxFreeIntrinsics;

// Says which unknown each slot of each image stands for.
struct BlockLayout {
  // This marks a slot that is unused, or whose value must not change.
  static constexpr int kHeld = -1;

  BlockLayout(std::size_t image_count, int slots_per_image)
      : block_size(slots_per_image), unknown_of_slot(image_count * slots_per_image, kHeld) {}

  std::span<const int> UnknownsOf(std::size_t image) const {
    return std::span(unknown_of_slot).subspan(image * block_size, block_size);
  }

  // Makes `count` slots of an image, from `first_slot` on, stand for consecutive unknowns.
  void Assign(std::size_t image, int first_slot, int count, int first_unknown);

  // Returns the first of `count` new unknowns.
  int AddUnknowns(int count) { return std::exchange(unknown_count, unknown_count + count); }

  bool HasUnknowns(std::size_t image) const;

  // Returns each slot's value, given those of the unknowns.
  Eigen::VectorXd Expand(const Eigen::VectorXd& by_unknown) const;
  // Returns, for each unknown, the sum of its slots' values.
  Eigen::VectorXd Contract(const Eigen::VectorXd& by_slot) const;

  // This is a multiple of four, up to kMaxBlockSize.
  int block_size;
  int unknown_count = 0;
  std::vector<int> unknown_of_slot;
};

// A symmetric matrix of blocks, of which the upper triangle is stored, and its right side.
class ReducedSystem {
 public:
  using Block = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  // Makes room for a block between any two covisible images that both have unknowns.
  ReducedSystem(BlockLayout layout, const std::vector<std::vector<Covisibility>>& covisible);

  const BlockLayout& layout() const { return layout_; }
  std::size_t image_count() const { return row_starts_.size() - 1; }

  // Returns the columns of a row's blocks. The diagonal block comes first. The row of an image with
  // no unknowns has none.
  std::span<const Covisibility> ColumnsOf(std::size_t row) const {
    return std::span(columns_).subspan(row_starts_[row], row_starts_[row + 1] - row_starts_[row]);
  }

  // These return the block at a position in ColumnsOf(row). A row's blocks are contiguous.
  Eigen::Map<Block> BlockAt(std::size_t row, std::size_t position) {
    return {&values_[OffsetOf(row_starts_[row] + position)], layout_.block_size,
            layout_.block_size};
  }
  Eigen::Map<const Block> BlockAt(std::size_t row, std::size_t position) const {
    return {&values_[OffsetOf(row_starts_[row] + position)], layout_.block_size,
            layout_.block_size};
  }

  // These have a value for each slot.
  Eigen::VectorXd& right_side() { return right_side_; }
  const Eigen::VectorXd& right_side() const { return right_side_; }

  // Returns the product of the matrix and a vector. Both vectors have a value for each unknown.
  Eigen::VectorXd Multiply(const Eigen::VectorXd& by_unknown, int threads) const;

 private:
  // A block above the diagonal, as its column lists it.
  struct BlockInColumn {
    std::uint32_t row;
    std::uint32_t block;
  };

  std::size_t OffsetOf(std::size_t block) const {
    return block * layout_.block_size * layout_.block_size;
  }

  template <int kBlockSize>
  Eigen::VectorXd MultiplyBySlots(const Eigen::VectorXd& by_slot, int threads) const;

  BlockLayout layout_;
  std::vector<std::uint32_t> row_starts_ = {0};
  std::vector<Covisibility> columns_;
  std::vector<std::vector<BlockInColumn>> blocks_by_column_;
  LargeVector<double> values_;
  Eigen::VectorXd right_side_;
};

}  // namespace tiepoint
