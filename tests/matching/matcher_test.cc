#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <list>

#include "base/feature_types.h"
#include "base/workers.h"
#include "matching/feature_generator.h"
#include "matching/naive_matcher.h"
#include "matching/opencl_dot.h"
#include "support/environment.h"

namespace tiepoint::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Returns the point that an equirectangular camera sees at these angles, in radians.
GuidedMatchingKeypoint PointOnSphere(float longitude, float latitude) {
  constexpr float kStep = 1 / 200.0f;
  const float x = std::sin(longitude);
  const float z = std::cos(longitude);
  const float y = std::sin(latitude);
  const float radius = std::cos(latitude);
  return {{radius * x, y, radius * z},
          {kStep * radius * z, 0, -kStep * radius * x},
          {-kStep * y * x, kStep * radius, -kStep * y * z}};
}

constexpr Guide ShiftGuide(float max_epipolar_error_px, float max_transfer_error_px) {
  return {{{{0.4f, -0.6f, 0}, {0, 0, 1}}},
          {{{0, 0, 1}, {-0.4f, 0.6f, 0}}},
          max_epipolar_error_px,
          {{{1, 0, kShiftX / kFocalPx}, {0, 1, kShiftY / kFocalPx}, {0, 0, 1}}},
          max_transfer_error_px};
}

constexpr Guide kByLine = ShiftGuide(4, 0);
constexpr Guide kByPlane = ShiftGuide(0, 40);
constexpr Guide kByBoth = ShiftGuide(2, 200);

class MatcherTest : public BackEndTest {
 protected:
  void SetUp() override {
    BackEndTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (GetParam().device.backend == Backend::kOpenCl &&
        GetParam().search_kernel == SearchKernel::kFallback &&
        PackedDotCompilerOptions(opencl::OpenClDeviceAt(0)).empty()) {
      GTEST_SKIP() << "this device's ordinary search is the unpacked one";
    }
  }

  static std::unique_ptr<Matcher> Make(const MatchOptions& options = {}, int threads = 2) {
    return MakeMatcher(options, GetParam().device, threads, GetParam().set,
                       GetParam().search_kernel);
  }

  template <class Descriptor>
  std::unique_ptr<LoadedImage> Load(Matcher& matcher, const TestImageOf<Descriptor>& plain) {
    auto set = matcher.Load(loaded_.emplace_back(plain.descriptors));
    if (!plain.points.empty()) matcher.SetGuidedMatchingKeypoints(*set, plain.points);
    return set;
  }

  template <class First, class Second = SiftDescriptor>
  Matches Run(Matcher& matcher, const TestImageOf<First>& first, const TestImageOf<Second>& second,
              const Guide* guide = nullptr) {
    const auto first_set = Load(matcher, first);
    const auto second_set = Load(matcher, second);
    return matcher.Match(
        std::vector<LoadedImagePair>{{first_set.get(), second_set.get(), guide}})[0];
  }

  template <class Descriptor = SiftDescriptor>
  void ExpectEqualsNaive(Matcher& matcher, const MatchOptions& options, int first_count,
                         int second_count, std::initializer_list<const Guide*> guides) {
    const auto [first, second] = generator_.Pair<Descriptor>(first_count, second_count);
    for (const Guide* guide : guides) {
      SCOPED_TRACE(testing::Message() << first_count << " by " << second_count
                                      << (guide != nullptr ? ", guided" : ""));
      const Matches matches = Run(matcher, first, second, guide);
      EXPECT_TRUE(matches == MatchNaively(first, second, options, guide));
      if (first_count > 0 && second_count > 0 && options.max_matches == 0) {
        EXPECT_THAT(matches, Contains(Match(first_count - 1, second_count - 1)));
      }
    }
  }

  FeatureGenerator generator_;
  std::list<Descriptors> loaded_;
};

TEST_P(MatcherTest, EqualsNaiveSearchAtAwkwardSizes) {
  const auto matcher = Make();
  for (const int first_count : {0, 1, 31, 33, 1025}) {
    for (const int second_count : {0, 1, 31, 33, 1025}) {
      ExpectEqualsNaive(*matcher, {}, first_count, second_count,
                        {nullptr, &kByLine, &kByPlane, &kByBoth});
      ExpectEqualsNaive<SurfDescriptor>(*matcher, {}, first_count, second_count,
                                        {nullptr, &kByLine, &kByPlane, &kByBoth});
    }
  }
}

TEST_P(MatcherTest, EqualsNaiveSearchAtTwentyThousand) {
  const auto matcher = Make();
  ExpectEqualsNaive(*matcher, {}, 20000, 20000, {nullptr, &kByLine});
  ExpectEqualsNaive<SurfDescriptor>(*matcher, {}, 20000, 5000, {nullptr, &kByLine});
  ExpectEqualsNaive(*matcher, {}, 20000, 33, {nullptr, &kByPlane, &kByBoth});
  ExpectEqualsNaive(*matcher, {}, 1, 20000, {nullptr, &kByPlane, &kByBoth});
}

TEST_P(MatcherTest, EqualsNaiveSearchWithOtherOptions) {
  for (const MatchOptions& options :
       {MatchOptions{.cross_check = false}, MatchOptions{.max_distance = 1.6, .ratio = 1},
        MatchOptions{.max_distance = 0.3, .ratio = 0.5}, MatchOptions{.max_matches = 17}}) {
    ExpectEqualsNaive(*Make(options), options, 700, 900, {nullptr, &kByLine});
    ExpectEqualsNaive<SurfDescriptor>(*Make(options), options, 700, 900, {nullptr, &kByLine});
  }
}

// There are enough features and matches for the search and its cross-check to be prefiltered.
TEST_P(MatcherTest, EqualsNaiveSearchOfLargeSetsWithOtherOptions) {
  for (const MatchOptions& options :
       {MatchOptions{.cross_check = false}, MatchOptions{.max_distance = 1.6, .ratio = 1},
        MatchOptions{.max_distance = 1.6, .ratio = 0.95},
        MatchOptions{.max_distance = 0.3, .ratio = 0.5}}) {
    ExpectEqualsNaive(*Make(options), options, 2000, 2000, {nullptr});
  }
}

TEST_P(MatcherTest, EachPairOfABatchHasItsOwnRule) {
  const MatchOptions options{.max_distance = 1.6, .cross_check = false};
  const auto matcher = Make(options);
  const auto [first, second] = generator_.Pair(700, 900);
  const auto first_set = Load(*matcher, first);
  const auto second_set = Load(*matcher, second);
  const LoadedImagePair plain{first_set.get(), second_set.get()};
  const LoadedImagePair mutual{first_set.get(), second_set.get(), nullptr,
                               MatchRule::kMutualNearest};
  const Matches by_options = MatchNaively(first, second, options, nullptr);
  const Matches nearest = MatchNaively(first, second, {.max_distance = 1.6, .ratio = 1}, nullptr);
  EXPECT_NE(by_options, nearest);
  EXPECT_EQ(matcher->Match(std::vector{plain, mutual, mutual, plain}),
            (std::vector{by_options, nearest, nearest, by_options}));
}

TEST_P(MatcherTest, EqualsNaiveSearchOfLearnedDescriptors) {
  const MatchOptions options{.max_distance = 1.6, .ratio = 0.95};
  const auto matcher = Make(options);
  for (const auto& [first_count, second_count] : {std::pair{1, 33}, {33, 1}, {300, 1025}}) {
    ExpectEqualsNaive<LearnedDescriptor>(*matcher, options, first_count, second_count,
                                         {nullptr, &kByLine, &kByPlane, &kByBoth});
  }
}

TEST_P(MatcherTest, StaysExactAtTheLargestProducts) {
  auto [first, second] = generator_.Pair(200, 300);
  first.descriptors[3].fill(255);
  first.descriptors[4].fill(0);
  second.descriptors[299].fill(255);
  for (SiftDescriptor& descriptor : second.descriptors) descriptor[0] = descriptor[1] = 255;
  for (SiftDescriptor& descriptor : first.descriptors) descriptor[0] = descriptor[1] = 200;
  const MatchOptions options{.max_distance = 1.6, .ratio = 1, .cross_check = false};
  EXPECT_EQ(Run(*Make(options), first, second), MatchNaively(first, second, options, nullptr));
}

TEST_P(MatcherTest, StaysExactAtTheLargestSignedProducts) {
  auto [first, second] = generator_.Pair<SurfDescriptor>(200, 300);
  for (auto* set : {&first, &second}) {
    set->descriptors[3].values.fill(127);
    set->descriptors[4].values.fill(-127);
    set->descriptors[5].values.fill(0);
  }
  const MatchOptions options{.max_distance = 1.6, .ratio = 1, .cross_check = false};
  EXPECT_EQ(Run(*Make(options), first, second), MatchNaively(first, second, options, nullptr));
}

TEST_P(MatcherTest, OppositeLaplaciansNeitherMatchNorCompete) {
  const auto dark = generator_.Any<SurfDescriptor>();
  const SurfDescriptor bright{dark.values, static_cast<std::int8_t>(-dark.laplacian_sign)};
  using Set = TestImageOf<SurfDescriptor>;
  const auto matcher = Make();
  EXPECT_THAT(Run(*matcher, Set{{dark}, {}}, Set{{bright}, {}}), IsEmpty());
  EXPECT_EQ(Run(*matcher, Set{{dark}, {}}, Set{{bright, dark}, {}}), (Matches{{0, 1}}));
}

TEST_P(MatcherTest, TwoFeatureTypesAreAnError) {
  EXPECT_THAT(ErrorOf([&] { Run(*Make(), generator_.Set(5), generator_.Set<SurfDescriptor>(5)); }),
              HasSubstr("sift and surf"));
}

// The targets differ from their queries by less than a prefilter's rounding. The images have
// enough features for the search to be prefiltered.
TEST_P(MatcherTest, StaysExactWhereRoundingIsWorst) {
  auto [first, second] = generator_.Pair(600, 1100);
  for (int j = 0; j < 600; ++j) {
    SiftDescriptor& query = first.descriptors[j % 64];
    for (int i = 0; i < kSiftSize; ++i) {
      if (j < 64) query[i] = std::max(2, query[i] - 4) / 2 * 2 + i % 2;
      const int step = generator_.Below(40) == 0 ? 3 : 1;
      second.descriptors[j][i] = std::clamp(query[i] + (i % 2 == 1 ? step : -step), 0, 255);
    }
  }
  for (TestImage* set : {&first, &second}) {
    for (const int i : {10, 11}) {
      set->descriptors[i].fill(0);
      std::fill_n(set->descriptors[i].begin() + i * 4, 16, 128 + (10 - i) * 2);
    }
  }
  const MatchOptions options{.max_distance = 1.6, .ratio = 1, .cross_check = false};
  const Matches expected = MatchNaively(first, second, options, nullptr);
  EXPECT_GT(expected.size(), 20);
  EXPECT_EQ(Run(*Make(options), first, second), expected);
}

TEST_P(MatcherTest, ATieIsNoMatchUnlessTheGuideBreaksIt) {
  const SiftDescriptor twin = generator_.RandomSift();
  const TestImage first{{generator_.Near(twin, 5)}, {PointAt(100, 100)}};
  const TestImage second{{twin, twin}, {PointAt(130, 400), PointAt(130, 120)}};
  const auto matcher = Make({.ratio = 1});
  EXPECT_THAT(Run(*matcher, first, second), IsEmpty());
  for (const Guide* guide : {&kByLine, &kByPlane, &kByBoth}) {
    EXPECT_EQ(Run(*matcher, first, second, guide), (Matches{{0, 1}}));
  }
}

TEST_P(MatcherTest, EachPartOfAGuideHasItsOwnThreshold) {
  const SiftDescriptor twin = generator_.RandomSift();
  const TestImage first{{twin}, {PointAt(100, 100)}};
  const auto matcher = Make();
  // The second point is moved along and across the epipolar line. Its Sampson distance is the
  // latter over the root of 2.
  const auto matches_at = [&](float along, float across) {
    const float length = std::hypot(kShiftX, kShiftY);
    const GuidedMatchingKeypoint at = PointAt(130 + (along * kShiftX - across * kShiftY) / length,
                                              120 + (along * kShiftY + across * kShiftX) / length);
    return Run(*matcher, first, {{twin}, {at}}, &kByBoth).size();
  };
  EXPECT_EQ(matches_at(199, 2.7f), 1);
  EXPECT_EQ(matches_at(201, 0), 0);
  EXPECT_EQ(matches_at(0, 2.9f), 0);
}

TEST_P(MatcherTest, EqualsNaiveSearchOverTheWholeSphere) {
  constexpr int kCount = 3000;
  TestImage first = generator_.Set(kCount);
  TestImage second = first;
  for (int i = 0; i < kCount; ++i) {
    const float longitude = 6.28f * generator_.Uniform();
    const float latitude = 3.14f * (generator_.Uniform() - 0.5f);
    first.points[i] = PointOnSphere(longitude, latitude);
    second.points[i] = PointOnSphere(longitude, latitude + 0.05f * (generator_.Uniform() - 0.5f));
    second.descriptors[i] = generator_.Near(first.descriptors[i], 90 * generator_.Uniform());
  }
  // One feature is at the epipole, and two have no bearing.
  first.points[0] = second.points[0] = PointOnSphere(0, 0);
  second.descriptors[0] = first.descriptors[0];
  first.points[1] = second.points[2] = PointOnSphere(NAN, NAN);

  const Guide moves_forward{.first_epipolar_factor = {{{1, 0, 0}, {0, 1, 0}}},
                            .second_epipolar_factor = {{{0, 1, 0}, {-1, 0, 0}}},
                            .max_epipolar_error_px = 2};
  const Guide stands_still{.homography = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
                           .max_transfer_error_px = 4};
  // These options accept almost any target, so one that is wrongly allowed shows.
  const MatchOptions options{.max_distance = 1.6, .ratio = 1};
  for (const Guide* guide : {&moves_forward, &stands_still}) {
    const Matches matches = Run(*Make(options), first, second, guide);
    EXPECT_TRUE(matches == MatchNaively(first, second, options, guide));
    EXPECT_THAT(matches, Contains(Match(0, 0)));
    const auto is_true_and_behind = [&](Match match) {
      return match.first == match.second && first.points[match.first].bearing.z < 0;
    };
    EXPECT_GT(std::ranges::count_if(matches, is_true_and_behind), kCount / 4);
  }
}

TEST_P(MatcherTest, EqualsNaiveSearchWhereAGuideAllowsAllOrNothing) {
  const auto [first, second] = generator_.Pair(700, 900);
  const auto matcher = Make();
  const Guide allows_all = ShiftGuide(1e6, 0);
  EXPECT_TRUE(Run(*matcher, first, second, &allows_all) ==
              MatchNaively(first, second, {}, nullptr));
  Guide allows_nothing = kByLine;
  allows_nothing.first_epipolar_factor[0].x = NAN;
  EXPECT_THAT(Run(*matcher, first, second, &allows_nothing), IsEmpty());
}

TEST_P(MatcherTest, MatchesOfEqualRatiosAreInTheOrderOfTheirFirstFeatures) {
  // Each of these descriptors is at a right angle to all the others.
  TestImage image;
  Matches expected;
  for (std::uint32_t i = 0; i < kSiftSize / 2; ++i) {
    SiftDescriptor& descriptor = image.descriptors.emplace_back();
    descriptor[2 * i] = descriptor[2 * i + 1] = 255;
    expected.push_back({i, i});
  }
  EXPECT_EQ(Run(*Make({.max_distance = 1.5}), image, image), expected);
}

TEST_P(MatcherTest, BatchesFromSeveralThreadsGiveEachPairItsOwnMatches) {
  const auto matcher = Make({}, 1);
  std::vector<std::pair<TestImage, TestImage>> pairs;
  pairs.reserve(5);
  for (const int count : {600, 0, 129, 513, 40})
    pairs.push_back(generator_.Pair(count, 700 - count));
  std::vector<std::unique_ptr<LoadedImage>> sets;
  std::vector<LoadedImagePair> loaded_pairs;
  std::vector<Matches> expected;
  for (const Guide* guide : {static_cast<const Guide*>(nullptr), &kByLine}) {
    for (const auto& [first, second] : pairs) {
      sets.push_back(Load(*matcher, first));
      sets.push_back(Load(*matcher, second));
      loaded_pairs.push_back({sets[sets.size() - 2].get(), sets.back().get(), guide});
      expected.push_back(MatchNaively(first, second, {}, guide));
    }
  }
  ASSERT_THAT(expected[0], Not(IsEmpty()));
  ParallelFor(4, 4, [&](std::size_t) { EXPECT_EQ(matcher->Match(loaded_pairs), expected); });
}

TEST_P(MatcherTest, EachPairOfABatchHasItsOwnGuideAndMayShareItsImages) {
  const auto matcher = Make();
  const auto [first, second] = generator_.Pair(300, 200);
  const auto [third, fourth] = generator_.Pair<SurfDescriptor>(150, 260);
  const std::array sets{Load(*matcher, first), Load(*matcher, second), Load(*matcher, third),
                        Load(*matcher, fourth)};
  std::vector<LoadedImagePair> pairs;
  std::vector<Matches> expected;
  for (const Guide* guide : {&kByPlane, &kByLine, &kByBoth, static_cast<const Guide*>(nullptr)}) {
    pairs.insert(pairs.end(), {{sets[0].get(), sets[1].get(), guide},
                               {sets[2].get(), sets[3].get(), guide},
                               {sets[1].get(), sets[0].get(), guide},
                               {sets[0].get(), sets[0].get(), guide}});
    expected.insert(
        expected.end(),
        {MatchNaively(first, second, {}, guide), MatchNaively(third, fourth, {}, guide),
         MatchNaively(second, first, {}, guide), MatchNaively(first, first, {}, guide)});
  }
  EXPECT_EQ(matcher->Match(pairs), expected);
}

TEST_P(MatcherTest, AFullBatchEqualsNaiveSearch) {
  const auto matcher = Make();
  const auto [first, second] = generator_.Pair(1025, 300);
  const auto first_set = Load(*matcher, first);
  const auto second_set = Load(*matcher, second);
  // These counts are more than one batch of each GPU back end holds.
  const Backend backend = GetParam().device.backend;
  const std::size_t count = backend == Backend::kCuda     ? 1100
                            : backend == Backend::kOpenCl ? 260
                                                          : 3;
  for (const Guide* guide : {static_cast<const Guide*>(nullptr), &kByLine}) {
    const std::vector<LoadedImagePair> loaded_pairs(count,
                                                    {first_set.get(), second_set.get(), guide});
    EXPECT_TRUE(matcher->Match(loaded_pairs) ==
                std::vector(count, MatchNaively(first, second, {}, guide)));
  }
}

TEST_P(MatcherTest, GuidedMatchingWithoutPointsIsAnError) {
  TestImage set = generator_.Set(5);
  set.points.clear();
  EXPECT_THAT(ErrorOf([&] { Run(*Make(), set, set, &kByLine); }), HasSubstr("needs a point"));
}

std::vector<BackEnd> AllMatchingBackEnds() {
  std::vector<BackEnd> back_ends = AllBackEnds();
  back_ends.push_back({.device = kGpu, .search_kernel = SearchKernel::kFallback});
  back_ends.push_back({.device = kOpenCl, .search_kernel = SearchKernel::kFallback});
  return back_ends;
}

INSTANTIATE_TEST_SUITE_P(, MatcherTest, testing::ValuesIn(AllMatchingBackEnds()), NameOf);

}  // namespace
}  // namespace tiepoint::test
