// Grunert's solution of the perspective-three-point problem (Haralick et al., 1994).
//
// The points lie at the distances s, u s and (1 + w) s along their bearings. With c_ij the cosine
// between two bearings and d_ij the squared distance between two points, the law of cosines gives
//
//   d_02 = s^2 g,  where g = w^2 + 2 (1 - c_02) (1 + w),
//   d_01 = s^2 (1 + u^2 - 2 u c_01),
//   d_12 = s^2 (u^2 + (1 + w)^2 - 2 u (1 + w) c_12).
//
// The difference of the last two is linear in u, so u = n(w) / m(w), and the second equation is
// then a quartic in w. Behind a long lens all the roots are small, and so they stay apart in this
// form.

#include "geometry/solvers/p3p.h"

#include "geometry/solvers/real_roots.h"

namespace tiepoint {
namespace {

using Eigen::Vector3d;

// The coefficients of a polynomial in w, from the constant term upwards.
using Quartic = Eigen::Vector<double, 5>;

// The product must be of degree four at most.
Quartic ProductOfPolynomials(const Quartic& a, const Quartic& b) {
  Quartic product = Quartic::Zero();
  for (int i = 0; i < a.size(); ++i) product.tail(a.size() - i) += a[i] * b.head(a.size() - i);
  return product;
}

// Returns, as columns, orthonormal axes that are fixed to a triangle.
Eigen::Matrix3d AxesOfTriangle(const std::array<Vector3d, 3>& corners) {
  const Vector3d along = (corners[1] - corners[0]).normalized();
  const Vector3d normal = along.cross(corners[2] - corners[0]).normalized();
  Eigen::Matrix3d axes;
  axes << along, normal.cross(along), normal;
  return axes;
}

}  // namespace

Solutions<CameraPose, 4> SolveP3p(const std::array<Vector3d, 3>& bearings,
                                  const std::array<Vector3d, 3>& points) {
  const double c01 = bearings[0].dot(bearings[1]);
  const double c02 = bearings[0].dot(bearings[2]);
  const double c12 = bearings[1].dot(bearings[2]);
  const double d02 = (points[0] - points[2]).squaredNorm();
  const double d01_per_d02 = (points[0] - points[1]).squaredNorm() / d02;
  const double d12_per_d02 = (points[1] - points[2]).squaredNorm() / d02;
  const Quartic g(2 * (1 - c02), 2 * (1 - c02), 1, 0, 0);
  const Quartic n = (d12_per_d02 - d01_per_d02) * g - Quartic(0, 2, 1, 0, 0);
  const Quartic m(2 * (c01 - c12), -2 * c12, 0, 0, 0);
  const Quartic quartic =
      ProductOfPolynomials(n, n - 2 * c01 * m) +
      ProductOfPolynomials(ProductOfPolynomials(m, m), Quartic::Unit(0) - d01_per_d02 * g);
  Solutions<CameraPose, 4> poses;
  if (!quartic.allFinite()) return poses;

  QuadPolynomial<5> in_every_lane;
  for (int i = 0; i < quartic.size(); ++i) in_every_lane[i] = Quad{} + quartic[i];
  const RealRootsByLane<4> roots = PolynomialRootFinder<4>(in_every_lane).FindRealRoots();
  for (int i = 0; i < roots.counts[0]; ++i) {
    const double w = roots.values[i][0];
    const Quartic powers(1, w, w * w, 0, 0);
    const double u = n.dot(powers) / m.dot(powers);
    const double s = std::sqrt(d02 / g.dot(powers));
    const std::array<Vector3d, 3> seen{s * bearings[0], u * s * bearings[1],
                                       (1 + w) * s * bearings[2]};
    const Eigen::Matrix3d rotation = AxesOfTriangle(seen) * AxesOfTriangle(points).transpose();
    if (u > 0 && w > -1 && rotation.determinant() > 0.5)
      poses.push_back({rotation, points[0] - rotation.transpose() * seen[0]});
  }
  return poses;
}

}  // namespace tiepoint
