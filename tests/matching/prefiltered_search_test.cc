// Tests the prefilter where its bound is tightest and where its 16-bit scores wrap. The matcher's
// own tests reach it only with large sets of random descriptors, of which it rules out few.

#ifdef __x86_64__

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "matching/cpu_projection.h"
#include "matching/cpu_search.h"

namespace tiepoint::test {
namespace {

using Rows = std::vector<Descriptor>;

class PrefilteredSearch : public testing::Test {
 protected:
  void SetUp() override {
    if (BestInstructionSet() == InstructionSet::kBaseline) GTEST_SKIP() << "This CPU lacks AVX2.";
  }

  // Returns descriptors in which each of `groups` groups of elements shares one random value. With
  // few groups a projection loses nothing, so only its rounding loosens the bound.
  Rows OfFewDimensions(int count, int groups, float spread, int length) {
    Rows rows(count);
    for (Descriptor& row : rows) {
      std::vector<float> values(groups);
      for (float& value : values) value = 1 + spread * std::pow(random_() % 1000 / 1000.0f, 3.0f);
      float squares = 0;
      for (int i = 0; i < kDescriptorSize; ++i) squares += values[i % groups] * values[i % groups];
      for (int i = 0; i < kDescriptorSize; ++i)
        row[i] = std::min(255L, std::lround(values[i % groups] * length / std::sqrt(squares)));
    }
    return rows;
  }

  // Returns descriptors of every length that bytes allow, with their elements at 0 or at one value.
  Rows OfAnyLength(int count) {
    Rows rows(count);
    for (Descriptor& row : rows) {
      const std::uint32_t pattern = random_();
      const std::uint8_t value = random_() % 2 == 0 ? 255 : random_() % 256;
      for (int i = 0; i < kDescriptorSize; ++i) row[i] = (pattern >> i % 32 & 1) != 0 ? value : 0;
    }
    rows.front().fill(0);
    rows.back().fill(255);
    return rows;
  }

  // Returns pairs of queries and targets. The first have the standard length.
  std::vector<std::pair<Rows, Rows>> HardCases() {
    std::vector<std::pair<Rows, Rows>> cases;
    for (const int groups : {4, 16, 28, 128}) {
      for (const float spread : {0.3f, 100.0f}) {
        cases.emplace_back(OfFewDimensions(kQueriesPerCpuBatch, groups, spread, 512),
                           OfFewDimensions(1003, groups, spread, 512));
      }
    }
    for (const int count : {1, 4, 5, 6, 64, 65, 1003}) {
      cases.emplace_back(OfAnyLength(kQueriesPerCpuBatch), OfAnyLength(count));
      cases.emplace_back(OfFewDimensions(7, 8, 100, 300), OfFewDimensions(count, 8, 100, 700));
    }
    cases.emplace_back(OfAnyLength(9), Rows(70, OfAnyLength(3)[1]));
    return cases;
  }

  static TwoNearestTargets FindPlainly(const Descriptor& query, const Rows& targets) {
    TwoNearestTargets found;
    for (std::uint32_t t = 0; t < targets.size(); ++t)
      found.Add(std::inner_product(query.begin(), query.end(), targets[t].begin(), 0), t);
    return found;
  }

  static std::vector<std::uint32_t> IndicesOf(const Rows& rows) {
    std::vector<std::uint32_t> indices(rows.size());
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }

  static auto Fields(const TwoNearestTargets& found) {
    return std::tuple(found.best_dot, found.runner_up_dot, found.best_target);
  }

 private:
  std::mt19937 random_{3};
};

TEST_F(PrefilteredSearch, AProjectionKeepsToItsBound) {
  const auto distance = [](const auto& a, const auto& b) {
    return std::sqrt(std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(),
                                        [](int x, int y) { return (x - y) * (x - y); }));
  };
  for (const auto& [queries, targets] : HardCases()) {
    const DescriptorProjection projection(targets, InstructionSet::kAvx2);
    EXPECT_LT(projection.max_gain(), 0.52);
    const ProjectedDescriptor projected = projection.Project(targets[0]);
    for (const Descriptor& query : queries) {
      EXPECT_LE(distance(projection.Project(query), projected),
                projection.max_gain() * distance(query, targets[0]) + std::sqrt(kProjectedSize));
    }
  }
}

TEST_F(PrefilteredSearch, FindsTheTrueTwoNearest) {
  for (const auto& [queries, targets] : HardCases()) {
    std::vector<TwoNearestTargets> found(queries.size());
    MakePrefilteredNeighbourSearch({targets, {}})
        ->Find({queries, {}}, IndicesOf(queries), found.data());
    for (std::size_t q = 0; q < queries.size(); ++q)
      EXPECT_EQ(Fields(found[q]), Fields(FindPlainly(queries[q], targets)));
  }
}

TEST_F(PrefilteredSearch, FindsARivalThatJustReachesItsLimit) {
  for (const auto& [queries, targets] : HardCases()) {
    std::vector<std::int32_t> min_dots;
    for (const Descriptor& query : queries)
      min_dots.push_back(FindPlainly(query, targets).runner_up_dot);
    std::vector<TwoNearestTargets> found(queries.size());
    MakePrefilteredNeighbourSearch({targets, {}})
        ->FindRivals({queries, {}}, IndicesOf(queries), min_dots.data(), found.data());
    for (std::size_t q = 0; q < queries.size(); ++q)
      EXPECT_EQ(Fields(found[q]), Fields(FindPlainly(queries[q], targets)));
  }
}

TEST_F(PrefilteredSearch, ScreeningRejectsNoMatch) {
  const auto cases = HardCases();
  for (const double ratio : {0.8, 0.97, 1.0}) {
    const MatchAcceptance acceptance({.ratio = ratio});
    const auto limits = acceptance.runner_up_limit_by_best_dot(MatchRule::kByOptions);
    const auto passes = [&](const TwoNearestTargets& found) {
      return PassesDistanceAndRatioTests(limits.data(), DescriptorEmbedding::kUnsignedAsStored,
                                         found.best_dot, found.runner_up_dot);
    };
    int matches = 0;
    for (const auto& [queries, targets] : cases) {
      std::vector<TwoNearestTargets> found(queries.size());
      MakePrefilteredNeighbourSearch({targets, {}})
          ->Screen({queries, {}}, IndicesOf(queries), MinAcceptedDots(limits), found.data());
      for (std::size_t q = 0; q < queries.size(); ++q) {
        if (!passes(FindPlainly(queries[q], targets))) continue;
        EXPECT_TRUE(passes(found[q]));
        ++matches;
      }
    }
    EXPECT_GT(matches, 10);
  }
}

}  // namespace
}  // namespace tiepoint::test

#endif
