// One thread builds each row of blocks, from its image's measurements in order. So there are no
// locks, and the sums do not depend on the number of threads.

#include "multiview/adjustment/schur_complement.h"

#include "base/cpu.h"
#include "base/openmp_for.h"
#include "geometry/solvers/quads.h"

namespace tiepoint {
namespace {

using QuadInMemory
    [[gnu::vector_size(kDoublesPerSimdQuad * sizeof(double)), gnu::aligned(8), gnu::may_alias]] =
        double;

// Subtracts C_i' (Q_i Q_j' - identity_share I) C_j from a block. Its time grows with the square of
// a track's length, so this is the adjustment's innermost loop.
template <int kRows, int kBlockSize>
TIEPOINT_INLINE void SubtractCoupling(const LinearizedMeasurement<kRows, kBlockSize>& first,
                                      const LinearizedMeasurement<kRows, kBlockSize>& second,
                                      double identity_share, double* block) {
  constexpr int kQuads = kBlockSize / kDoublesPerSimdQuad;
  const auto* second_rows = reinterpret_cast<const QuadInMemory*>(second.by_image.data());
  Quad mixed[kRows][kQuads] = {};
#pragma GCC unroll 3
  for (int a = 0; a < kRows; ++a) {
#pragma GCC unroll 3
    for (int b = 0; b < kRows; ++b) {
      const double coupling = first.by_point(a, 0) * second.by_point(b, 0) +
                              first.by_point(a, 1) * second.by_point(b, 1) +
                              first.by_point(a, 2) * second.by_point(b, 2) -
                              (a == b ? identity_share : 0);
#pragma GCC unroll 4
      for (int q = 0; q < kQuads; ++q) mixed[a][q] += coupling * second_rows[b * kQuads + q];
    }
  }
  auto* rows = reinterpret_cast<QuadInMemory*>(block);
#pragma GCC unroll 16
  for (int slot = 0; slot < kBlockSize; ++slot) {
#pragma GCC unroll 4
    for (int q = 0; q < kQuads; ++q) {
      Quad sum = rows[slot * kQuads + q];
#pragma GCC unroll 3
      for (int a = 0; a < kRows; ++a) sum -= first.by_image(a, slot) * mixed[a][q];
      rows[slot * kQuads + q] = sum;
    }
  }
}

}  // namespace

template <int kRows, int kBlockSize>
void SchurComplement<kRows, kBlockSize>::BuildRow(std::size_t image, double damping) {
  constexpr std::size_t kPrefetchDistance = 4;
  const std::span<const Covisibility> columns = system_.ColumnsOf(image);
  std::vector<double*> block_of_column(system_.image_count() - image);
  for (std::size_t position = 0; position < columns.size(); ++position) {
    system_.BlockAt(image, position).setZero();
    block_of_column[columns[position].other_image - image] =
        system_.BlockAt(image, position).data();
  }
  using Slots = Eigen::RowVector<double, kBlockSize>;
  Slots right_side = Slots::Zero();
  Slots diagonal = Slots::Zero();
  const std::span<const MeasurementIndex::Entry> entries = index_[image];
  for (std::size_t e = 0; e < entries.size(); ++e) {
    const std::uint32_t ahead = entries[Min(e + kPrefetchDistance, entries.size() - 1)].measurement;
    __builtin_prefetch(&tracks_.measurements[ahead]);
    __builtin_prefetch(&linearized_[ahead].by_image);
    __builtin_prefetch(&linearized_[ahead].by_point);

    const auto [track, measurement] = entries[e];
    const Linearized own = linearized_[measurement];
    for (int a = 0; a < kRows; ++a) {
      right_side -= own.residual[a] * own.by_image.row(a);
      diagonal += own.by_image.row(a).cwiseAbs2();
    }
    SubtractCoupling(own, own, 1, block_of_column[0]);
    for (std::uint32_t i = measurement + 1; i < tracks_.starts[track + 1]; ++i) {
      double* block = block_of_column[tracks_.measurements[i].image - image];
      if (block != nullptr) SubtractCoupling(own, linearized_[i], 0, block);
    }
  }
  system_.right_side().segment<kBlockSize>(static_cast<Eigen::Index>(image) * kBlockSize) =
      right_side;
  // The three slots of a shift share one damping, for the same reason as those of a point.
  diagonal.template head<3>().setConstant(diagonal.template head<3>().mean());
  system_.BlockAt(image, 0).diagonal() += damping * diagonal.transpose();
}

template <int kRows, int kBlockSize>
void SchurComplement<kRows, kBlockSize>::BuildReducedSystem(double damping) {
  const InstructionSet instructions = BestInstructionSet();
  OpenMpParallelFor(system_.image_count(), threads_, [&](std::size_t image) {
    if (system_.ColumnsOf(image).empty()) return;
    Vectorized(instructions, [&] { BuildRow(image, damping); });
  });
}

// Global positioning uses the first of these, and bundle adjustment the others.
template void SchurComplement<3, 4>::BuildReducedSystem(double);
template void SchurComplement<2, 8>::BuildReducedSystem(double);
template void SchurComplement<2, 12>::BuildReducedSystem(double);
template void SchurComplement<2, kMaxBlockSize>::BuildReducedSystem(double);

}  // namespace tiepoint
