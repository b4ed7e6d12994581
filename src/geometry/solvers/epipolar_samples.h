#pragma once

// The steps that the five-point and seven-point solvers share, for four samples at once.

#include <cmath>

#include "geometry/solvers/quads.h"
#include "geometry/solvers/solvers.h"

namespace tiepoint {

static_assert(kMinimalSamplesPerBatch == kDoublesPerSimdQuad);

// Returns the matrix that one lane holds.
inline Eigen::Matrix3d MatrixInLane(const QuadMatrix& matrices, int lane) {
  Eigen::Matrix3d matrix;
  for (int i = 0; i < 9; ++i) matrix(i / 3, i % 3) = matrices[i][lane];
  return matrix;
}

// The bearings of a batch of samples, with a sample in each lane.
template <std::size_t kSampleSize>
class MinimalSampleBearings {
 public:
  explicit MinimalSampleBearings(const SampleBatch<kSampleSize>& samples) {
    const auto gather = [&](std::size_t i, Eigen::Vector3d BearingPair::* side, int axis) {
      const auto at = [&](int lane) { return (samples[lane][i].*side)[axis]; };
      return Quad{at(0), at(1), at(2), at(3)};
    };
    for (std::size_t i = 0; i < kSampleSize; ++i) {
      for (int axis = 0; axis < 3; ++axis) {
        first_image_bearings_[i][axis] = gather(i, &BearingPair::first, axis);
        second_image_bearings_[i][axis] = gather(i, &BearingPair::second, axis);
      }
    }
  }

  // Returns an orthonormal basis of the matrices M with second' M first = 0 for every match.
  std::array<QuadMatrix, 9 - kSampleSize> NullSpace() const {
    // Gram-Schmidt runs through the constraints, and then through filler matrices, which become the
    // basis. The fillers have no structure, so that no ordinary motion has a zero coefficient in
    // it.
    static const std::array<double, 36> kFillers = [] {
      std::array<double, 36> fillers{};
      for (int i = 0; i < 36; ++i) fillers[i] = std::sin(1.0 + i * i);
      return fillers;
    }();
    std::array<QuadMatrix, 9> all;
#pragma GCC unroll 1
    for (std::size_t i = 0; i < kSampleSize; ++i) {
#pragma GCC unroll 9
      for (std::size_t k = 0; k < 9; ++k)
        all[i][k] = second_image_bearings_[i][k / 3] * first_image_bearings_[i][k % 3];
    }
    for (std::size_t i = 0; i < 9 * (9 - kSampleSize); ++i)
      all[kSampleSize + i / 9][i % 9] = Quad{} + kFillers[i];
    std::array<QuadMatrix, 9 - kSampleSize> basis;
#pragma GCC unroll 1
    for (std::size_t i = 0; i < 9; ++i) {
      QuadMatrix done;
      Copy<9>(all[i].data(), done.data());
      const Quad per_square = 1 / Dot(done, done);
      const QuadMatrix* const end = all.data() + all.size();
#pragma GCC unroll 1
      for (QuadMatrix* later = all.data() + i + 1; later != end; ++later) {
        AddMultiple(-Dot(done, *later) * per_square, done, *later);
      }
      if (i < kSampleSize) continue;
      const Quad per_length = Sqrt(per_square);
#pragma GCC unroll 9
      for (std::size_t k = 0; k < 9; ++k) basis[i - kSampleSize][k] = per_length * done[k];
    }
    return basis;
  }

  // Returns the lanes whose matrix meets the oriented epipolar constraint (Chum, Werner and Matas,
  // 2004): points in front of both cameras all lie on the same half of their epipolar lines. That
  // rules out most of the matrices that fit a sample.
  TIEPOINT_INLINE QuadMask MeetsOrientedEpipolarConstraint(const QuadMatrix& m) const {
    const QuadVector one = Cross(ColumnOf(m, 0), ColumnOf(m, 1));
    const QuadVector two = Cross(ColumnOf(m, 1), ColumnOf(m, 2));
    const QuadVector three = Cross(ColumnOf(m, 2), ColumnOf(m, 0));
    const auto longer = [](const QuadVector& a, const QuadVector& b) {
      const QuadMask pick = Dot(a, a) > Dot(b, b);
      return QuadVector{pick ? a[0] : b[0], pick ? a[1] : b[1], pick ? a[2] : b[2]};
    };
    const QuadVector epipole = longer(one, longer(two, three));
    QuadMask all_ahead = ~QuadMask{};
    QuadMask all_behind = ~QuadMask{};
    for (std::size_t i = 0; i < kSampleSize; ++i) {
      const QuadVector line{Dot(RowOf(m, 0), first_image_bearings_[i]),
                            Dot(RowOf(m, 1), first_image_bearings_[i]),
                            Dot(RowOf(m, 2), first_image_bearings_[i])};
      const Quad side = Dot(Cross(epipole, second_image_bearings_[i]), line);
      all_ahead &= side > 0;
      all_behind &= side < 0;
    }
    return all_ahead | all_behind;
  }

 private:
  std::array<QuadVector, kSampleSize> first_image_bearings_;
  std::array<QuadVector, kSampleSize> second_image_bearings_;
};

}  // namespace tiepoint
