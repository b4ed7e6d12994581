// This is the solver of Nister (2004), "An efficient solution to the five-point relative pose
// problem".
//
// Five matches leave E = x X + y Y + z Z + W. That E is essential gives ten cubics in x, y and z.
// Elimination leaves three equations that are linear in x and y, and their determinant is a
// polynomial of degree ten in z.

#include <algorithm>
#include <bit>

#include "base/cpu.h"
#include "geometry/solvers/epipolar_samples.h"
#include "geometry/solvers/real_roots.h"

namespace tiepoint {
namespace {

// A monomial is its powers of x, y and z as decimal digits, so a product is a sum.
constexpr int kMonomialCodeOfX = 100;
constexpr int kMonomialCodeOfY = 10;
constexpr int kMonomialCodeOfZ = 1;
constexpr std::array kLinearMonomials{kMonomialCodeOfX, kMonomialCodeOfY, kMonomialCodeOfZ, 0};
constexpr std::array kQuadraticMonomials{
    200, 110, 101, 20, 11, 2, kMonomialCodeOfX, kMonomialCodeOfY, kMonomialCodeOfZ, 0};
// The first ten are eliminated; of those, each of the last three pairs differs by a factor of z.
constexpr std::array kCubicMonomials{300,
                                     30,
                                     210,
                                     120,
                                     201,
                                     200,
                                     21,
                                     20,
                                     111,
                                     110,
                                     kMonomialCodeOfX,
                                     101,
                                     102,
                                     kMonomialCodeOfY,
                                     11,
                                     12,
                                     0,
                                     kMonomialCodeOfZ,
                                     2,
                                     3};
constexpr std::size_t kEliminatedMonomialCount = kCubicMonomials.size() / 2;

// A basis holds X, Y, Z and W. A polynomial holds a coefficient for each of the terms listed above.
using EssentialNullSpaceBasis = std::array<QuadMatrix, kLinearMonomials.size()>;
using QuadraticPolynomial = std::array<Quad, kQuadraticMonomials.size()>;
using ThreeQuadraticPolynomials = std::array<QuadraticPolynomial, 3>;
using CubicPolynomial = std::array<Quad, kCubicMonomials.size()>;
using CubicConstraintMatrix = std::array<CubicPolynomial, kEliminatedMonomialCount>;

// Returns the index in `products` of each product of one of `terms` and a linear term.
template <std::size_t kTerms, std::size_t kProducts>
constexpr auto MonomialProductIndices(const std::array<int, kTerms>& terms,
                                      const std::array<int, kProducts>& products) {
  std::array<std::array<int, 4>, kTerms> indices{};
  for (std::size_t i = 0; i < kTerms; ++i) {
    for (std::size_t j = 0; j < 4; ++j) {
      indices[i][j] = static_cast<int>(std::ranges::find(products, terms[i] + kLinearMonomials[j]) -
                                       products.begin());
    }
  }
  return indices;
}

constexpr auto kLinearTimesLinearMonomialIndices =
    MonomialProductIndices(kLinearMonomials, kQuadraticMonomials);
constexpr auto kQuadraticTimesLinearMonomialIndices =
    MonomialProductIndices(kQuadraticMonomials, kCubicMonomials);

// A view of one row or column of E, whose three elements are linear polynomials.
struct EssentialRowOrColumn {
  const Quad& operator()(std::size_t k, std::size_t term) const {
    return basis[term][first_element + k * element_stride];
  }

  const EssentialNullSpaceBasis& basis;
  std::size_t first_element;
  std::size_t element_stride;
};

EssentialRowOrColumn EssentialRow(const EssentialNullSpaceBasis& basis, std::size_t i) {
  return {basis, 3 * i, 1};
}
EssentialRowOrColumn EssentialColumn(const EssentialNullSpaceBasis& basis, std::size_t j) {
  return {basis, j, 3};
}

// Computes the dot product of three polynomials a(k, term) with a row or column of E. Going term by
// term finishes the first sums before the last begin, so they stay in registers.
template <const auto& kIndices, class Factors, std::size_t kSize>
TIEPOINT_INLINE void PolynomialDotProduct(const Factors& a, const EssentialRowOrColumn& b,
                                          std::array<Quad, kSize>& product) {
  std::array<Quad, kSize> sum;
#pragma GCC unroll 20
  for (Quad& term : sum) term = Quad{};
  // GCC 11 does not unroll a loop whose condition calls a function.
  constexpr std::size_t kTermCount = kIndices.size();
#pragma GCC unroll 10
  for (std::size_t i = 0; i < kTermCount; ++i) {
#pragma GCC unroll 3
    for (std::size_t k = 0; k < 3; ++k) {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < 4; ++j) sum[kIndices[i][j]] += a(k, i) * b(k, j);
    }
  }
  Copy<kSize>(sum.data(), product.data());
}

// Returns E E' - trace(E E') I / 2.
std::array<ThreeQuadraticPolynomials, 3> GramMatrixMinusHalfTrace(
    const EssentialNullSpaceBasis& basis) {
  std::array<ThreeQuadraticPolynomials, 3> gram;
#pragma GCC unroll 1
  for (std::size_t i = 0; i < 3; ++i) {
#pragma GCC unroll 1
    for (std::size_t j = 0; j <= i; ++j) {
      PolynomialDotProduct<kLinearTimesLinearMonomialIndices>(EssentialRow(basis, i),
                                                              EssentialRow(basis, j), gram[i][j]);
      Copy<kQuadraticMonomials.size()>(gram[i][j].data(), gram[j][i].data());
    }
  }
  for (std::size_t term = 0; term < kQuadraticMonomials.size(); ++term) {
    const Quad half_trace = (gram[0][0][term] + gram[1][1][term] + gram[2][2][term]) / 2;
    for (int i = 0; i < 3; ++i) gram[i][i][term] -= half_trace;
  }
  return gram;
}

ThreeQuadraticPolynomials CofactorsOfFirstColumn(const EssentialNullSpaceBasis& basis) {
  ThreeQuadraticPolynomials cofactors;
#pragma GCC unroll 1
  for (std::size_t k = 0; k < 3; ++k) {
    const EssentialRowOrColumn next = EssentialRow(basis, (k + 1) % 3);
    const EssentialRowOrColumn last = EssentialRow(basis, (k + 2) % 3);
    QuadraticPolynomial sum{};
#pragma GCC unroll 16
    for (std::size_t both = 0; both < 16; ++both) {
      const std::size_t i = both / 4;
      const std::size_t j = both % 4;
      sum[kLinearTimesLinearMonomialIndices[i][j]] +=
          next(1, i) * last(2, j) - last(1, i) * next(2, j);
    }
    Copy<kQuadraticMonomials.size()>(sum.data(), cofactors[k].data());
  }
  return cofactors;
}

// Returns the ten cubics that vanish for an essential matrix: (E E' - trace(E E') I / 2) E, and det
// E.
CubicConstraintMatrix EssentialMatrixConstraints(const EssentialNullSpaceBasis& basis) {
  const std::array<ThreeQuadraticPolynomials, 3> gram = GramMatrixMinusHalfTrace(basis);
  const ThreeQuadraticPolynomials cofactors = CofactorsOfFirstColumn(basis);
  CubicConstraintMatrix cubics;
#pragma GCC unroll 1
  for (std::size_t i = 0; i < cubics.size(); ++i) {
    const ThreeQuadraticPolynomials& left = i < 9 ? gram[i / 3] : cofactors;
    PolynomialDotProduct<kQuadraticTimesLinearMonomialIndices>(
        [&](std::size_t k, std::size_t term) { return left[k][term]; },
        EssentialColumn(basis, i % 3), cubics[i]);
  }
  return cubics;
}

// Factors the left half of the system in place as L U, where U has ones on its diagonal, and
// returns the inverses of the elements on L's diagonal. The basis has no structure, so a pivot is
// seldom small enough to matter, and none is sought.
std::array<Quad, kEliminatedMonomialCount> LuFactorLeftHalf(CubicConstraintMatrix& rows) {
  std::array<Quad, kEliminatedMonomialCount> per_pivots;
#pragma GCC unroll 10
  for (std::size_t r = 0; r < kEliminatedMonomialCount; ++r) {
    std::array<Quad, kEliminatedMonomialCount> left;
    Copy<kEliminatedMonomialCount>(rows[r].data(), left.data());
#pragma GCC unroll 10
    for (std::size_t k = 0; k < r; ++k) {
#pragma GCC unroll 10
      for (std::size_t i = k + 1; i < kEliminatedMonomialCount; ++i)
        left[i] -= left[k] * rows[k][i];
    }
    per_pivots[r] = 1 / left[r];
#pragma GCC unroll 10
    for (std::size_t i = 0; i < kEliminatedMonomialCount; ++i)
      rows[r][i] = i > r ? left[i] * per_pivots[r] : left[i];
  }
  return per_pivots;
}

// Solves for the right half of the last six rows, since the others are never needed. Half a row
// stays in registers while the other rows are subtracted from it.
void GaussJordanEliminate(CubicConstraintMatrix& rows) {
  constexpr std::size_t kFirstNeeded = 4;
  const std::array<Quad, kEliminatedMonomialCount> per_pivots = LuFactorLeftHalf(rows);
  const auto reduce = [&](std::size_t r, std::size_t begin, std::size_t end, const Quad& scale) {
    std::array<Quad, kEliminatedMonomialCount> right;
    Copy<kEliminatedMonomialCount>(&rows[r][kEliminatedMonomialCount], right.data());
#pragma GCC unroll 1
    for (std::size_t k = begin; k < end; ++k) {
#pragma GCC unroll 10
      for (std::size_t i = 0; i < kEliminatedMonomialCount; ++i)
        right[i] -= rows[r][k] * rows[k][kEliminatedMonomialCount + i];
    }
#pragma GCC unroll 10
    for (std::size_t i = 0; i < kEliminatedMonomialCount; ++i)
      rows[r][kEliminatedMonomialCount + i] = right[i] * scale;
  };
#pragma GCC unroll 1
  for (std::size_t r = 0; r < kEliminatedMonomialCount; ++r) reduce(r, 0, r, per_pivots[r]);
#pragma GCC unroll 1
  for (std::size_t r = kEliminatedMonomialCount - 2; r >= kFirstNeeded; --r)
    reduce(r, r + 1, kEliminatedMonomialCount, Quad{} + 1);
}

// An equation in which z is the hidden variable: x_coefficient(z) x + y_coefficient(z) y +
// constant_term(z) = 0.
struct HiddenVariableEquation {
  QuadPolynomial<4> x_coefficient{};
  QuadPolynomial<4> y_coefficient{};
  QuadPolynomial<5> constant_term{};

  // Computes with_z - z * plain. The leading term of `with_z` is z times that of `plain`, so it
  // cancels.
  HiddenVariableEquation(const CubicPolynomial& with_z, const CubicPolynomial& plain) {
    const auto fill = [&](auto& polynomial, std::size_t first_term) {
      for (std::size_t i = 0; i + 1 < polynomial.size(); ++i) {
        polynomial[i] += with_z[first_term + i];
        polynomial[i + 1] -= plain[first_term + i];
      }
    };
    fill(x_coefficient, 10);
    fill(y_coefficient, 13);
    fill(constant_term, 16);
  }

  QuadVector CoefficientsAt(const Quad& z) const {
    return {ValueAt(x_coefficient, z), ValueAt(y_coefficient, z), ValueAt(constant_term, z)};
  }
};

QuadPolynomial<11> Determinant(const std::array<HiddenVariableEquation, 3>& rows) {
  QuadPolynomial<11> determinant{};
  for (int k = 0; k < 3; ++k) {
    const HiddenVariableEquation& a = rows[(k + 1) % 3];
    const HiddenVariableEquation& b = rows[(k + 2) % 3];
    QuadPolynomial<7> minor{};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 4; ++j)
        minor[i + j] +=
            a.x_coefficient[i] * b.y_coefficient[j] - a.y_coefficient[i] * b.x_coefficient[j];
    }
#pragma GCC unroll 7
    for (int i = 0; i < 7; ++i) {
      for (int j = 0; j < 5; ++j) determinant[i + j] += minor[i] * rows[k].constant_term[j];
    }
  }
  return determinant;
}

Solutions<EssentialWithSampleIndex, 10 * kMinimalSamplesPerBatch> SolveFivePointBatch(
    const SampleBatch<5>& samples) {
  const MinimalSampleBearings<5> bearings(samples);
  const EssentialNullSpaceBasis basis = bearings.NullSpace();
  CubicConstraintMatrix cubics = EssentialMatrixConstraints(basis);
  GaussJordanEliminate(cubics);
  const std::array<HiddenVariableEquation, 3> rows{
      {{cubics[4], cubics[5]}, {cubics[6], cubics[7]}, {cubics[8], cubics[9]}}};
  const RealRootsByLane<10> roots = PolynomialRootFinder<10>(Determinant(rows)).FindRealRoots();

  Solutions<EssentialWithSampleIndex, 10 * kMinimalSamplesPerBatch> solutions;
  for (int i = 0; i < roots.max_roots_in_any_lane; ++i) {
    const Quad z = roots.values[i];
    const QuadVector xy1 = Cross(rows[0].CoefficientsAt(z), rows[1].CoefficientsAt(z));
    QuadMatrix essentials{};
    AddMultiple(xy1[0], basis[0], essentials);
    AddMultiple(xy1[1], basis[1], essentials);
    AddMultiple(xy1[2] * z, basis[2], essentials);
    AddMultiple(xy1[2], basis[3], essentials);
    const Quad per_length = 1 / Sqrt(Dot(essentials, essentials));
    const QuadMask valid = bearings.MeetsOrientedEpipolarConstraint(essentials) &
                           (roots.counts > i) & (per_length > 0);
    for (Quad& element : essentials) element *= per_length;
    for (unsigned lanes = LaneMaskToBits(valid); lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      solutions.push_back({{MatrixInLane(essentials, lane)}, lane});
    }
  }
  return solutions;
}

}  // namespace

Solutions<EssentialWithSampleIndex, 10 * kMinimalSamplesPerBatch> SolveEssential(
    const SampleBatch<5>& samples) {
  return Vectorized(BestInstructionSet(), [&] { return SolveFivePointBatch(samples); });
}

}  // namespace tiepoint
