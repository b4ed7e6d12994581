// Nister (2004), "An efficient solution to the five-point relative pose problem".
//
// Five matches leave E = x X + y Y + z Z + W. That E is essential gives ten cubics in x, y and z.
// Elimination leaves three equations that are linear in x and y, and their determinant is a
// polynomial of degree ten in z.

#include <algorithm>
#include <optional>
#include <span>

#include "base/cpu.h"
#include "geometry/decompose.h"
#include "geometry/epipolar_samples.h"
#include "geometry/real_roots.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

// A monomial is its powers of x, y and z as decimal digits, so a product is a sum.
constexpr int kX = 100;
constexpr int kY = 10;
constexpr int kZ = 1;
constexpr std::array kLinearTerms{kX, kY, kZ, 0};
constexpr std::array kQuadraticTerms{200, 110, 101, 20, 11, 2, kX, kY, kZ, 0};
// The first ten are eliminated; of those, each of the last three pairs differs by a factor of z.
constexpr std::array kCubicTerms{300, 30,  210, 120, 201, 200, 21, 20, 111, 110,
                                 kX,  101, 102, kY,  11,  12,  0,  kZ, 2,   3};

using Linear = std::array<Quad, kLinearTerms.size()>;
using Quadratic = std::array<Quad, kQuadraticTerms.size()>;
using Cubic = std::array<Quad, kCubicTerms.size()>;
using Cubics = std::array<Cubic, 10>;

// Where each product of one of `terms` and a linear term stands among `products`.
template <std::size_t kTerms, std::size_t kProducts>
constexpr auto ProductPlaces(const std::array<int, kTerms>& terms,
                             const std::array<int, kProducts>& products) {
  std::array<std::array<int, 4>, kTerms> places{};
  for (std::size_t i = 0; i < kTerms; ++i) {
    for (std::size_t j = 0; j < 4; ++j) {
      places[i][j] = static_cast<int>(std::ranges::find(products, terms[i] + kLinearTerms[j]) -
                                      products.begin());
    }
  }
  return places;
}

// sum += a * b.
template <const auto& kPlaces, class Factor, class Product>
TIEPOINT_INLINE void AddProduct(const Factor& a, const Linear& b, Product& sum) {
#pragma GCC unroll 10
  for (std::size_t i = 0; i < kPlaces.size(); ++i) {
#pragma GCC unroll 4
    for (std::size_t j = 0; j < 4; ++j) sum[kPlaces[i][j]] += a[i] * b[j];
  }
}

constexpr auto kToQuadratic = ProductPlaces(kLinearTerms, kQuadraticTerms);
constexpr auto kToCubic = ProductPlaces(kQuadraticTerms, kCubicTerms);

// (E E' - trace(E E') / 2) E = 0, and det E = 0.
Cubics Constraints(const std::array<QuadMatrix, 4>& basis) {
  std::array<std::array<Linear, 3>, 3> e;
  for (int i = 0; i < 36; ++i) e[i / 12][i / 4 % 3][i % 4] = basis[i % 4][i / 4];

  std::array<std::array<Quadratic, 3>, 3> gram{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j <= i; ++j) {
      for (int k = 0; k < 3; ++k) AddProduct<kToQuadratic>(e[i][k], e[j][k], gram[i][j]);
      gram[j][i] = gram[i][j];
    }
  }
  for (std::size_t term = 0; term < kQuadraticTerms.size(); ++term) {
    const Quad half_trace = (gram[0][0][term] + gram[1][1][term] + gram[2][2][term]) / 2;
    for (int i = 0; i < 3; ++i) gram[i][i][term] -= half_trace;
  }

  Cubics cubics;
  for (int i = 0; i < 9; ++i) {
    Cubic sum{};
#pragma GCC unroll 3
    for (int k = 0; k < 3; ++k) AddProduct<kToCubic>(gram[i / 3][k], e[k][i % 3], sum);
    cubics[i] = sum;
  }
  cubics[9] = {};
  for (int k = 0; k < 3; ++k) {
    Quadratic minor{};
    AddProduct<kToQuadratic>(e[1][(k + 2) % 3], e[2][(k + 1) % 3], minor);
    for (Quad& term : minor) term = -term;
    AddProduct<kToQuadratic>(e[1][(k + 1) % 3], e[2][(k + 2) % 3], minor);
    AddProduct<kToCubic>(minor, e[0][k], cubics[9]);
  }
  return cubics;
}

// Gauss-Jordan, except that the first four rows are never needed and so are not cleared. The basis
// has no structure, so a pivot is seldom small enough to matter, and none is sought.
void Eliminate(Cubics& rows) {
  constexpr std::size_t kFirstNeeded = 4;
  constexpr std::size_t kTerms = kCubicTerms.size();
#pragma GCC unroll 10
  for (std::size_t column = 0; column < rows.size(); ++column) {
    Cubic& pivot = rows[column];
    const Quad scale = 1 / pivot[column];
#pragma GCC unroll 20
    for (std::size_t k = column + 1; k < kTerms; ++k) pivot[k] *= scale;
#pragma GCC unroll 1
    for (std::size_t r = std::min(column, kFirstNeeded); r < rows.size(); ++r) {
      if (r == column) continue;
      const Quad factor = rows[r][column];
#pragma GCC unroll 20
      for (std::size_t k = column + 1; k < kTerms; ++k) rows[r][k] -= factor * pivot[k];
    }
  }
}

// by_x(z) x + by_y(z) y + constant(z) = 0.
struct HiddenEquation {
  Polynomial<4> by_x{};
  Polynomial<4> by_y{};
  Polynomial<5> constant{};

  // `with_z` leads with z times the leading term of `plain`, so those two cancel.
  HiddenEquation(const Cubic& with_z, const Cubic& plain) {
    const auto fill = [&](auto& polynomial, std::size_t first_term) {
      for (std::size_t i = 0; i + 1 < polynomial.size(); ++i) {
        polynomial[i] += with_z[first_term + i];
        polynomial[i + 1] -= plain[first_term + i];
      }
    };
    fill(by_x, 10);
    fill(by_y, 13);
    fill(constant, 16);
  }

  QuadVector At(const Quad& z) const {
    return {ValueAt(by_x, z), ValueAt(by_y, z), ValueAt(constant, z)};
  }
};

Polynomial<11> Determinant(const std::array<HiddenEquation, 3>& rows) {
  Polynomial<11> determinant{};
  for (int k = 0; k < 3; ++k) {
    const HiddenEquation& a = rows[(k + 1) % 3];
    const HiddenEquation& b = rows[(k + 2) % 3];
    Polynomial<7> minor{};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 4; ++j) minor[i + j] += a.by_x[i] * b.by_y[j] - a.by_y[i] * b.by_x[j];
    }
#pragma GCC unroll 7
    for (int i = 0; i < 7; ++i) {
      for (int j = 0; j < 5; ++j) determinant[i + j] += minor[i] * rows[k].constant[j];
    }
  }
  return determinant;
}

// The sign of the translation that puts every point in front of both cameras, or 0 if neither does.
int SignInFront(const Pose& pose, std::span<const RayPair> pairs, double tolerance) {
  double least = 1;
  double most = -1;
  for (const RayPair& pair : pairs) {
    const Vector3d turned = pose.rotation * pair.first;
    const double cosine = turned.dot(pair.second);
    const double first = turned.dot(pose.translation);
    const double second = pair.second.dot(pose.translation);
    // The two depths times the squared sine of the parallax.
    for (const double depth : {cosine * second - first, second - cosine * first}) {
      least = std::min(least, depth);
      most = std::max(most, depth);
    }
    if (least <= -tolerance && most >= tolerance) return 0;
  }
  return least > -most ? 1 : -1;
}

std::optional<Pose> PoseInFront(const Matrix3d& essential, std::span<const RayPair> sample,
                                double tolerance) {
  if (!std::isnormal(essential.squaredNorm())) return std::nullopt;
  for (const Pose& pose : TwistedPair(essential)) {
    if (const int sign = SignInFront(pose, sample, tolerance); sign != 0) {
      return Pose{Orthonormalized(pose.rotation), sign * pose.translation};
    }
  }
  return std::nullopt;
}

Solutions<Pose, 10 * kBatchSamples> Solve(const SampleBatch<5>& samples, double tolerance) {
  const EpipolarSamples<5> rays(samples);
  const std::array<QuadMatrix, 4> basis = rays.NullSpace();
  Cubics cubics = Constraints(basis);
  Eliminate(cubics);
  const std::array<HiddenEquation, 3> rows{
      {{cubics[4], cubics[5]}, {cubics[6], cubics[7]}, {cubics[8], cubics[9]}}};
  const Roots<10> roots = RootFinder<10>(Determinant(rows)).Find();

  Solutions<Pose, 10 * kBatchSamples> solutions;
  for (int i = 0; i < roots.most; ++i) {
    const Quad z = roots.values[i];
    const QuadVector xy1 = Cross(rows[0].At(z), rows[1].At(z));
    QuadMatrix essentials{};
    AddMultiple(xy1[0], basis[0], essentials);
    AddMultiple(xy1[1], basis[1], essentials);
    AddMultiple(xy1[2] * z, basis[2], essentials);
    AddMultiple(xy1[2], basis[3], essentials);
    const QuadMask sound = rays.KeepOrientation(essentials) & (roots.counts > i);
    for (int lane = 0; lane < kQuadLanes; ++lane) {
      if (sound[lane] == 0) continue;
      if (const auto pose = PoseInFront(MatrixIn(essentials, lane), samples[lane], tolerance)) {
        solutions.push_back(*pose);
      }
    }
  }
  return solutions;
}

}  // namespace

Solutions<Pose, 10 * kBatchSamples> SolvePose(const SampleBatch<5>& samples, double tolerance) {
  return Vectorized(BestInstructionSet(), [&] { return Solve(samples, tolerance); });
}

}  // namespace tiepoint
