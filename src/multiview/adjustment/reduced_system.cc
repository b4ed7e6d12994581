#include "multiview/adjustment/reduced_system.h"

#include <algorithm>
#include <numeric>

#include "base/openmp_for.h"

namespace tiepoint {

void BlockLayout::Assign(std::size_t image, int first_slot, int count, int first_unknown) {
  const std::span<int> slots =
      std::span(unknown_of_slot).subspan(image * block_size + first_slot, count);
  std::iota(slots.begin(), slots.end(), first_unknown);
}

bool BlockLayout::HasUnknowns(std::size_t image) const {
  return std::ranges::any_of(UnknownsOf(image), [](int unknown) { return unknown != kHeld; });
}

Eigen::VectorXd BlockLayout::Expand(const Eigen::VectorXd& by_unknown) const {
  Eigen::VectorXd by_slot(unknown_of_slot.size());
  for (Eigen::Index slot = 0; slot < by_slot.size(); ++slot)
    by_slot[slot] = unknown_of_slot[slot] == kHeld ? 0 : by_unknown[unknown_of_slot[slot]];
  return by_slot;
}

Eigen::VectorXd BlockLayout::Contract(const Eigen::VectorXd& by_slot) const {
  Eigen::VectorXd by_unknown = Eigen::VectorXd::Zero(unknown_count);
  for (Eigen::Index slot = 0; slot < by_slot.size(); ++slot) {
    if (unknown_of_slot[slot] != kHeld) by_unknown[unknown_of_slot[slot]] += by_slot[slot];
  }
  return by_unknown;
}

ReducedSystem::ReducedSystem(BlockLayout layout,
                             const std::vector<std::vector<Covisibility>>& covisible)
    : layout_(std::move(layout)),
      blocks_by_column_(covisible.size()),
      right_side_(Eigen::VectorXd::Zero(std::ssize(layout_.unknown_of_slot))) {
  for (std::uint32_t row = 0; row < covisible.size(); ++row) {
    if (layout_.HasUnknowns(row)) {
      columns_.push_back({row, 0});
      for (const Covisibility& column : covisible[row]) {
        if (!layout_.HasUnknowns(column.other_image)) continue;
        blocks_by_column_[column.other_image].push_back(
            {row, static_cast<std::uint32_t>(columns_.size())});
        columns_.push_back(column);
      }
    }
    row_starts_.push_back(static_cast<std::uint32_t>(columns_.size()));
  }
  values_.resize(OffsetOf(columns_.size()));
}

template <int kBlockSize>
Eigen::VectorXd ReducedSystem::MultiplyBySlots(const Eigen::VectorXd& by_slot, int threads) const {
  using FixedBlock =
      Eigen::Map<const Eigen::Matrix<double, kBlockSize, kBlockSize, Eigen::RowMajor>>;
  const auto slots_of = [&](Eigen::Index image) {
    return by_slot.segment<kBlockSize>(image * kBlockSize);
  };
  // A thread takes longer to wake than to multiply fewer values than this.
  constexpr std::size_t kValuesPerThread = 100'000;
  threads = static_cast<int>(std::min<std::size_t>(threads, 1 + values_.size() / kValuesPerThread));
  Eigen::VectorXd product(by_slot.size());
  OpenMpParallelFor(image_count(), threads, [&](std::size_t image) {
    Eigen::Vector<double, kBlockSize> sum = Eigen::Vector<double, kBlockSize>::Zero();
    for (std::uint32_t block = row_starts_[image]; block < row_starts_[image + 1]; ++block) {
      sum +=
          FixedBlock(&values_[OffsetOf(block)]).lazyProduct(slots_of(columns_[block].other_image));
    }
    for (const auto [row, block] : blocks_by_column_[image])
      sum += FixedBlock(&values_[OffsetOf(block)]).transpose().lazyProduct(slots_of(row));
    product.segment<kBlockSize>(static_cast<Eigen::Index>(image) * kBlockSize) = sum;
  });
  return product;
}

Eigen::VectorXd ReducedSystem::Multiply(const Eigen::VectorXd& by_unknown, int threads) const {
  const Eigen::VectorXd by_slot = layout_.Expand(by_unknown);
  switch (layout_.block_size) {
    case 4:
      return layout_.Contract(MultiplyBySlots<4>(by_slot, threads));
    case 8:
      return layout_.Contract(MultiplyBySlots<8>(by_slot, threads));
    case 12:
      return layout_.Contract(MultiplyBySlots<12>(by_slot, threads));
    default:
      return layout_.Contract(MultiplyBySlots<kMaxBlockSize>(by_slot, threads));
  }
}

}  // namespace tiepoint
