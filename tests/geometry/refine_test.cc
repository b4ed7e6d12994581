#include "geometry/estimation/refine.h"

#include <gtest/gtest.h>

#include <numeric>

#include "geometry/estimation/manifolds.h"
#include "geometry/estimation/ransac.h"
#include "geometry/estimation/residuals.h"
#include "geometry/solvers/decompose.h"
#include "support/two_views.h"

namespace tiepoint::test {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

// Returns the weighted errors of a matrix, computed one by one in doubles.
Eigen::ArrayXd PlainErrors(GeometricErrorKind kind, const Matrix3d& matrix, const TwoViews& views) {
  const Lens lens(views.camera);
  std::vector<double> errors;
  for (const Match& match : views.matches) {
    const Keypoint& from = views.first[match.first];
    const Keypoint& to = views.second[match.second];
    const Bearing a = lens.Unproject({from.x, from.y});
    const Bearing b = lens.Unproject({to.x, to.y});
    const double weight = std::sqrt(2 / (2 + (from.scale * from.scale + to.scale * to.scale) / 64));
    if (kind == GeometricErrorKind::kEpipolar) {
      const Eigen::Vector4d gradient(
          b.ray.dot(matrix * a.derivative_by_x), b.ray.dot(matrix * a.derivative_by_y),
          b.derivative_by_x.dot(matrix * a.ray), b.derivative_by_y.dot(matrix * a.ray));
      errors.push_back(weight * b.ray.dot(matrix * a.ray) / gradient.norm());
    } else {
      Matrix3d basis;
      basis << b.derivative_by_x, b.derivative_by_y, b.ray;
      const Eigen::Vector2d offset = (basis.inverse() * matrix * a.ray).hnormalized();
      errors.insert(errors.end(), {weight * offset.x(), weight * offset.y()});
    }
  }
  return Eigen::Map<Eigen::ArrayXd>(errors.data(), std::ssize(errors));
}

template <class Manifold>
void ExpectTrueDerivatives(const Manifold& manifold, const TwoViews& views) {
  constexpr int kCount = Manifold::kParameterCount;
  constexpr double kStep = 1e-6;
  const Correspondences matches(views.First(), views.Second(), views.matches);
  const Eigen::VectorXd at = Eigen::VectorXd::LinSpaced(kCount, -0.004, 0.005);
  const Matrix3d matrix = manifold.MatrixAtParameters(at.data());
  const std::array derivatives = manifold.DerivativesAtParameters(at.data());
  const Eigen::ArrayXd errors = PlainErrors(Manifold::kErrorKind, matrix, views);
  Eigen::MatrixXd jacobian(errors.size(), kCount);
  for (int i = 0; i < kCount; ++i) {
    const Eigen::VectorXd moved = at + kStep * Eigen::VectorXd::Unit(kCount, i);
    const Matrix3d after = manifold.MatrixAtParameters(moved.data());
    EXPECT_LT(((after - matrix) / kStep - derivatives[i]).norm(), 1e-4) << i;
    jacobian.col(i) = (PlainErrors(Manifold::kErrorKind, after, views) - errors) / kStep;
  }

  for (const double scale : {1e6, 10.0}) {
    const Eigen::ArrayXd weights = (1 + (errors / scale).square()).inverse();
    const double cost = (weights * errors.square()).sum();
    NormalEquations equations;
    EXPECT_NEAR(EvaluateManifold(manifold, at.data(), matches, scale, &equations), cost,
                1e-4 * cost);
    EXPECT_NEAR(EvaluateManifold(manifold, at.data(), matches, scale, nullptr), cost, 1e-4 * cost);
    const Eigen::VectorXd residuals = weights * errors;
    const Eigen::MatrixXd slopes = jacobian.array().colwise() * weights;
    for (int i = 0; i < kCount; ++i) {
      const double tolerance = 0.005 * slopes.col(i).norm();
      EXPECT_NEAR(equations.gradient[i], slopes.col(i).dot(residuals), tolerance * residuals.norm())
          << i;
      for (int j = i; j < kCount; ++j) {
        EXPECT_NEAR(equations.hessian[i][j], slopes.col(i).dot(slopes.col(j)),
                    tolerance * slopes.col(j).norm())
            << i << " " << j;
      }
    }
  }

  if (Manifold::kErrorKind != GeometricErrorKind::kEpipolar) return;
  Eigen::MatrixXd slopes(RoundUp(matches.size(), kFloatsPerSimdVector), kCount);
  Eigen::ArrayXd residuals = EpipolarResiduals(matrix, matches, derivatives, slopes.data());
  residuals.head(errors.size()) -= errors;
  slopes.topRows(errors.size()) -= jacobian;
  EXPECT_LT(residuals.matrix().norm(), 1e-4 * errors.matrix().norm());
  for (int i = 0; i < kCount; ++i)
    EXPECT_LT(slopes.col(i).norm(), 0.005 * jacobian.col(i).norm()) << i;
}

TEST(Residuals, JacobiansEqualFiniteDifferences) {
  for (int seed = 0; seed < 10; ++seed) {
    TwoViewRecipe recipe{.inliers = 45 + 30 * seed, .outliers = 0, .noise_px = 5};
    if (seed % 2 == 1) recipe.camera = IdealCamera(CameraModel::kRadialFisheye, 1600, 1200, 700);
    const TwoViews moved(recipe, seed);
    ExpectTrueDerivatives(PoseManifold(moved.truth), moved);
    ExpectTrueDerivatives(PoseManifold(moved.truth, /*max_rotation_radians=*/0.01), moved);
    ExpectTrueDerivatives(FundamentalManifold({moved.truth.Essential()}), moved);

    recipe.baseline = 0;
    const TwoViews rotated(recipe, seed);
    ExpectTrueDerivatives(HomographyManifold({rotated.truth.rotation}), rotated);
    ExpectTrueDerivatives(PureRotationManifold({rotated.truth.rotation}, {0.5, 2}), rotated);
  }
}

TEST(LeastSquares, SolvesALinearProblemOfEachSize) {
  Dice dice(0);
  for (int count = 1; count <= kMaxLeastSquaresParameters; ++count) {
    Eigen::MatrixXd jacobian(20, count);
    Eigen::VectorXd truth(count);
    for (double& value : jacobian.reshaped()) value = dice.Normal();
    for (double& value : truth) value = dice.Normal();
    const auto evaluate = [&](const double* parameters, NormalEquations* equations) {
      const Eigen::VectorXd residuals =
          jacobian * (Eigen::VectorXd::Map(parameters, count) - truth);
      for (int i = 0; i < count && equations != nullptr; ++i) {
        equations->gradient[i] = jacobian.col(i).dot(residuals);
        for (int j = i; j < count; ++j)
          equations->hessian[i][j] = jacobian.col(i).dot(jacobian.col(j));
      }
      return residuals.squaredNorm();
    };
    const LeastSquaresVector found = MinimizeLeastSquares(
        {.parameter_count = count, .max_iterations = 1, .cost_change_tolerance = 0}, evaluate);
    for (int i = 0; i < count; ++i) EXPECT_NEAR(found[i], truth[i], 1e-4) << count;
  }
}

TEST(Correspondences, ASubsetEqualsItsMatchesAlone) {
  const TwoViews views({}, 0);
  const Correspondences all(views.First(), views.Second(), views.matches);
  Indices chosen;
  Matches every_other;
  for (int i = 0; i < 42; ++i) chosen.push_back(7 * i);
  for (int i = 0; i < 42; i += 2) every_other.push_back(views.matches[chosen[i]]);
  const Correspondences subset = all.Subset(chosen, 21);
  const Correspondences alone(views.First(), views.Second(), every_other);
  ASSERT_EQ(subset.size(), alone.size());
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(subset.blocks()), std::as_bytes(alone.blocks())));
  EXPECT_EQ(all.Subset({}).size(), 0);
}

TEST(Scoring, EqualsPlainErrorsInPixels) {
  const TwoViews views({.inliers = 101, .outliers = 10, .noise_px = 2, .baseline = 0}, 1);
  const Correspondences matches(views.First(), views.Second(), views.matches);
  const Matrix3d k = Lens(views.camera).Intrinsics();
  const Matrix3d f = k.inverse().transpose() * views.truth.Essential() * k.inverse();
  const Matrix3d h = k * views.truth.rotation * k.inverse();
  Indices near_line;
  Indices near_point;
  double score = 0;
  for (int i = 0; i < matches.size(); ++i) {
    const Keypoint& a = views.first[views.matches[i].first];
    const Keypoint& b = views.second[views.matches[i].second];
    const Vector3d x1(a.x, a.y, 1);
    const Vector3d x2(b.x, b.y, 1);
    const double squared =
        std::pow(x2.dot(f * x1), 2) /
        ((f * x1).head<2>().squaredNorm() + (f.transpose() * x2).head<2>().squaredNorm());
    if (squared < 9) near_line.push_back(i);
    score += std::max(0.0, 1 - squared / 9);
    if (((h * x1).hnormalized() - x2.head<2>()).norm() < 3) near_point.push_back(i);
  }
  EXPECT_EQ(Inliers(Fundamental{views.truth.Essential()}, matches, 3), near_line);
  EXPECT_EQ(Inliers(Homography{views.truth.rotation}, matches, 3), near_point);
  EXPECT_NEAR(MsacScore(Fundamental{views.truth.Essential()}, matches, 3), score, 0.05);
}

TEST(Scoring, APoseNeedsItsPointsInFront) {
  const TwoViews views({.outliers = 0}, 2);
  const Correspondences matches(views.First(), views.Second(), views.matches);
  EXPECT_EQ(Inliers(views.truth, matches, 2).size(), 300);
  EXPECT_LT(Inliers(Pose{views.truth.rotation, -views.truth.translation}, matches, 2).size(), 30);
}

TEST(Scoring, APointMayLieBehindByTwiceTheThreshold) {
  // Each of these distant points has a parallax of some pixels, on the wrong side.
  const Camera camera = PlainCamera();
  const std::vector<Keypoint> first(3, {800, 600});
  const std::vector<Keypoint> second{{799, 600}, {797, 600}, {791, 600}};
  const Correspondences matches({&camera, first}, {&camera, second},
                                Matches{{0, 0}, {1, 1}, {2, 2}});
  const Pose pose{Matrix3d::Identity(), Vector3d::UnitX()};
  MatchErrors errors(matches);
  EXPECT_NEAR(MsacScore(pose, matches, 1, errors), 1, 1e-3);
  EXPECT_EQ(errors.Inliers(1), Indices({0}));
  EXPECT_EQ(errors.Inliers(2), Indices({0, 1}));
  EXPECT_EQ(errors.InliersAmong(std::array{2, 1}, 2), Indices({1}));
}

TEST(Scoring, AnEssentialMatrixBoundsItsScoreClosely) {
  const std::array cameras{
      PlainCamera(), IdealCamera(CameraModel::kRadialFisheye, 1600, 1200, 600),
      Camera{CameraModel::kOpenCv, 1600, 1200, {900, 1300, 700, 650, -0.3, 0.09, 0.01, -0.01}}};
  for (int seed = 0; seed < 60; ++seed) {
    const TwoViews views({.camera = cameras[seed % cameras.size()], .noise_px = 1}, seed);
    const Correspondences all(views.First(), views.Second(), views.matches);
    const Essential essential{views.truth.Essential().normalized()};
    for (int i = 0; i < all.size(); ++i) {
      const Correspondences one = all.Subset(std::array{i}, 1);
      ASSERT_GE(MsacScore(essential, one, 2),
                MsacScore(Fundamental{essential.matrix}, one, 2) - 1e-3);
    }
    EXPECT_LT(MsacScore(essential, all, 2), 1.5 * MsacScore(views.truth, all, 2));
  }
}

TEST(Scoring, TheBoundDismissesNoSolvedPoseThatWouldWin) {
  int winners = 0;
  for (int seed = 0; seed < 20; ++seed) {
    const TwoViews views({.on_plane = seed % 2 * 0.9}, seed);
    const Correspondences matches(views.First(), views.Second(), views.matches);
    Indices pool(matches.size());
    std::iota(pool.begin(), pool.end(), 0);
    const float score_to_beat = MsacScore(views.truth, matches, 1) / 2;
    Random random(seed);
    for (int drawn = 0; drawn < 100; drawn += kMinimalSamplesPerBatch) {
      const SampleBatch<5> samples =
          DrawSamples<5>(matches, pool, drawn, kDefaultVerifierTuning.ransac, random);
      for (const auto& [essential, sample] : SolveEssential(samples)) {
        const auto pose = PoseByCheirality(essential.matrix, samples[sample], 0);
        if (!pose || MsacScore(*pose, matches, 1, score_to_beat) <= score_to_beat) continue;
        ++winners;
        EXPECT_GT(MsacScore(essential, matches, 1, score_to_beat), score_to_beat);
      }
    }
  }
  EXPECT_GT(winners, 100);
}

TEST(Ransac, ScreensOnAnEvenSelectionInARandomOrder) {
  Indices all(100);
  std::iota(all.begin(), all.end(), 0);
  Random random(0);
  Indices selection = ShuffledSelection(all, 10, random);
  EXPECT_FALSE(std::ranges::is_sorted(selection));
  std::ranges::sort(selection);
  EXPECT_EQ(selection, Indices({0, 10, 20, 30, 40, 50, 60, 70, 80, 90}));
  EXPECT_TRUE(std::ranges::is_permutation(ShuffledSelection(all, 256, random), all));
}

TEST(Refine, ReturnsToTheTruthDespiteOutliers) {
  for (int seed = 0; seed < 10; ++seed) {
    Dice dice(seed);
    const TwoViews views({.outliers = 60, .noise_px = 0.1}, seed);
    const Correspondences matches(views.First(), views.Second(), views.matches);
    const Pose start{dice.Rotation(0.001) * views.truth.rotation,
                     dice.Rotation(0.01) * views.truth.translation};
    const Pose pose = Refine(start, matches, {2, 20});
    EXPECT_LT(DegreesBetween(pose.rotation, views.truth.rotation), 0.02);
    EXPECT_LT(DegreesBetween(pose.translation, views.truth.translation), 0.1);
    EXPECT_GE(
        Inliers(Refine(Fundamental{start.Essential()}, matches, {2, 20}), matches, 0.5).size(),
        300);
  }
}

}  // namespace
}  // namespace tiepoint::test
