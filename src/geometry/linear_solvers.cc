#include "geometry/null_space.h"
#include "geometry/real_roots.h"
#include "geometry/solvers.h"

namespace tiepoint {

using Eigen::Matrix3d;
using Eigen::Vector3d;

// Three rays are a basis, and the fourth fixes their lengths.
Solutions<Homography, 1> SolveHomography(std::span<const RayPair, 4> sample) {
  Matrix3d from;
  from << sample[0].first, sample[1].first, sample[2].first;
  Matrix3d to;
  to << sample[0].second, sample[1].second, sample[2].second;
  const Matrix3d into_basis = from.inverse();
  const Vector3d lengths =
      (to.inverse() * sample[3].second).cwiseQuotient(into_basis * sample[3].first);
  Solutions<Homography, 1> solutions;
  // Two views of one side of a plane neither fold it nor mirror it.
  if (lengths.allFinite() && lengths.minCoeff() > 0 && from.determinant() * to.determinant() > 0) {
    solutions.push_back({(to * lengths.asDiagonal() * into_basis).normalized()});
  }
  return solutions;
}

// Seven matches leave the pencil x A + B, and its determinant is a cubic in x.
Solutions<Fundamental, 3> SolveFundamental(std::span<const RayPair, 7> sample) {
  const auto [a, b] = EpipolarNullSpace(sample);
  const double cubic = a.determinant();
  const double constant = b.determinant();
  const double at_one = (b + a).determinant();
  const double at_minus_one = (b - a).determinant();
  const RootFinder<3> finder({constant, (at_one - at_minus_one) / 2 - cubic,
                              (at_one + at_minus_one) / 2 - constant, cubic});
  Solutions<Fundamental, 3> solutions;
  for (const double x : finder.Roots()) solutions.push_back({(x * a + b).normalized()});
  return solutions;
}

// The parallax of every point runs along a line through the epipole.
Solutions<Fundamental, 1> SolveParallax(const Homography& plane,
                                        std::span<const RayPair, 2> sample) {
  const auto line = [&](const RayPair& pair) -> Vector3d {
    return (plane.matrix * pair.first).cross(pair.second);
  };
  const Matrix3d matrix = CrossMatrix(line(sample[0]).cross(line(sample[1]))) * plane.matrix;
  Solutions<Fundamental, 1> solutions;
  if (matrix.squaredNorm() > 0) solutions.push_back({matrix.normalized()});
  return solutions;
}

}  // namespace tiepoint
