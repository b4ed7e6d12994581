#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <set>

#include "pairing/block_order.h"
#include "pairing/first_round.h"
#include "pairing/follow_up.h"

namespace tiepoint::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::Pair;

constexpr double kEarthRadius = 6'378'137;

// Returns a collection in which the Hamming distance between two images is the difference of their
// `looks`.
ImageCollection CollectionWithLooks(const std::vector<int>& looks) {
  ImageCollection images;
  std::vector<ImageSignature> signatures(looks.size());
  for (std::size_t i = 0; i < looks.size(); ++i) {
    images.names.push_back(std::to_string(i) + ".jpg");
    for (int bit = 0; bit < looks[i]; ++bit) signatures[i][bit / 32] |= 1U << bit % 32;
  }
  images.positions.resize(looks.size());
  images.find_similar = [=](const SimilarImageQuery& query) {
    return FindSimilarImages(signatures, query, {});
  };
  return images;
}

// Returns the numbers from 0 to `count` - 1.
std::vector<int> Iota(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

FirstPairingRound PlanFirstRound(const ImageCollection& images, const PairingOptions& options) {
  return ChosenPairingRules(options, images.size()).PlanFirstRound(images);
}

// Returns the pairs of the sequential rule, without loop closure.
ImageIndexPairs SequentialPairs(const std::vector<std::string>& names, int overlap,
                                bool power_of_two = false) {
  const PairingOptions options{.pairs = "sequential",
                               .overlap = overlap,
                               .power_of_two = power_of_two,
                               .loop_closure = false};
  return PlanFirstRound({names, {}, {}}, options).pairs;
}

std::vector<std::size_t> PartnersOf(std::size_t image, const ImageIndexPairs& pairs) {
  std::vector<std::size_t> partners;
  for (const auto& [a, b] : pairs) {
    if (a == image || b == image) partners.push_back(a + b - image);
  }
  return partners;
}

TEST(Pairing, AutoTriesAllPairsUpToThreeHundredImages) {
  EXPECT_THAT(PlanFirstRound(CollectionWithLooks({}), {}).pairs, IsEmpty());
  const ImageIndexPairs all = PlanFirstRound(CollectionWithLooks(Iota(300)), {}).pairs;
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 300 * 299 / 2);
  EXPECT_EQ(all.size(), 300 * 299 / 2);
}

TEST(Pairing, AutoUnitesOrderPositionAndAppearance) {
  std::vector<int> looks = Iota(301);
  std::mt19937 random(1);
  std::ranges::shuffle(looks, random);
  ImageCollection images = CollectionWithLooks(looks);
  std::ranges::shuffle(looks, random);
  for (std::size_t i = 0; i < looks.size(); ++i)
    images.positions[i] = {0, kEarthRadius, 1.0 * looks[i]};
  ImageIndexPairs united;
  for (const char* rule : {"sequential", "spatial", "retrieval"})
    std::ranges::copy(PlanFirstRound(images, {rule}).pairs, std::back_inserter(united));
  SortAndDropRepeats(united);
  EXPECT_EQ(PlanFirstRound(images, {}).pairs, united);
  EXPECT_LT(united.size(), 301 * 30);
}

TEST(Pairing, SequentialFollowsNaturalOrder) {
  const std::vector<std::string> names{"f10.jpg", "f9.jpg", "f100.jpg", "f11.jpg"};
  EXPECT_THAT(SequentialPairs(names, 1), ElementsAre(Pair(0, 1), Pair(0, 3), Pair(2, 3)));
  EXPECT_EQ(SequentialPairs(names, 2'000'000'000, /*power_of_two=*/true).size(), 6);
}

TEST(Pairing, PowersOfTwoReachFurther) {
  EXPECT_THAT(PartnersOf(0, SequentialPairs(CollectionWithLooks(Iota(100)).names, 6,
                                            /*power_of_two=*/true)),
              ElementsAre(1, 2, 3, 4, 5, 6, 8, 16, 32));
}

TEST(Pairing, OrderEndsWithItsFolder) {
  EXPECT_THAT(SequentialPairs({"a/1.jpg", "a/2.jpg", "b/3.jpg", "b/4.jpg", "5.jpg"}, 10),
              ElementsAre(Pair(0, 1), Pair(2, 3)));
}

TEST(Pairing, TheFoldersOfARigMeetFrameByFrame) {
  const ImageIndexPairs pairs = SequentialPairs(
      {"cam0/7.jpg", "cam0/8.jpg", "cam0/9.jpg", "cam1/cam1_7.png", "cam1/cam1_9.png"}, 1);
  EXPECT_THAT(pairs, ElementsAre(Pair(0, 1), Pair(0, 3), Pair(1, 2), Pair(2, 4), Pair(3, 4)));
  EXPECT_THAT(SequentialPairs({"a/data/GX01_10.jpg", "a/data/GX01_11.jpg", "b/data/GX02_11_c2.jpg",
                               "b/data/GX02_12_c2.jpg"},
                              1),
              ElementsAre(Pair(0, 1), Pair(1, 2), Pair(2, 3)));
}

TEST(Pairing, AChapterContinuesTheOneBefore) {
  const auto continues = [](const std::string& first, const std::string& second) {
    const ImageIndexPairs pairs = SequentialPairs(
        {second + "/1.jpg", second + "/2.jpg", first + "/3.jpg", first + "/4.jpg"}, 1);
    return pairs == ImageIndexPairs{{0, 1}, {0, 3}, {2, 3}};
  };
  EXPECT_TRUE(continues("GH010017.MP4", "GH020017.MP4"));
  EXPECT_TRUE(continues("a/GOPR0017.MP4", "a/GP010017.MP4"));
  EXPECT_TRUE(continues("GS010017.360.track2", "GS020017.360.track2"));
  EXPECT_TRUE(continues("DJI_0009.MOV", "DJI_0010.MOV"));
  EXPECT_TRUE(continues("DJI_20240131120000_0017_D.MP4", "DJI_20240131120513_0018_D.MP4"));
  EXPECT_TRUE(continues("00000.MTS", "00001.MTS"));
  EXPECT_FALSE(continues("GH010017.MP4", "GH010018.MP4"));
  EXPECT_FALSE(continues("GS010017.360", "GS020017.360.track2"));
  EXPECT_FALSE(continues("DJI_0009.MOV", "DJI_0011.MOV"));
  EXPECT_FALSE(continues("a/DJI_0009.MOV", "b/DJI_0010.MOV"));
  EXPECT_FALSE(continues("cam0", "cam1"));
  EXPECT_THAT(SequentialPairs({"c3.mp4/7.jpg", "c1.mp4/8.jpg", "c2.mp4/9.jpg"}, 1),
              ElementsAre(Pair(0, 2), Pair(1, 2)));
}

TEST(Pairing, ASlowSequenceThatReturnsHasItsLoopClosed) {
  std::vector<int> looks(400);
  for (int i = 0; i < 400; ++i) looks[i] = i < 300 ? i : 1000;
  looks.back() = 0;
  EXPECT_THAT(PlanFirstRound(CollectionWithLooks(looks), {"sequential"}).pairs,
              Contains(Pair(0, 399)));
}

TEST(Pairing, PositionsAreComparedInDoublePrecision) {
  ImageCollection images = CollectionWithLooks(std::vector<int>(9));
  const std::array millimetres{0, 40, 10, 70, 20, 60, 30, 80, 50};
  for (std::size_t i = 0; i < images.size(); ++i)
    images.positions[i] = {0, kEarthRadius + 1e-3 * millimetres[i], 0};
  const ImageIndexPairs pairs = PlanFirstRound(images, {.pairs = "spatial", .neighbours = 1}).pairs;
  EXPECT_THAT(PartnersOf(1, pairs), ElementsAre(6, 8));
}

TEST(Pairing, ImagesWithNoPlausibleFixArePairedByAppearance) {
  std::vector<int> looks = Iota(40);
  for (int& look : looks) look *= 10;
  ImageCollection images = CollectionWithLooks(looks);
  for (std::size_t i = 0; i < 40; ++i) images.positions[i] = {0, kEarthRadius, 5.0 * i};
  images.positions[5].reset();
  // This is the position at latitude 0 and longitude 0.
  images.positions[10] = {kEarthRadius, 0, 0};
  images.positions[15] = {0, 0, kEarthRadius};
  images.positions[20] = {0, kEarthRadius, NAN};
  for (std::size_t i = 30; i < 35; ++i) images.positions[i] = images.positions[0];
  const FirstPairingRound round = PlanFirstRound(images, {.pairs = "spatial", .neighbours = 2});
  EXPECT_THAT(round.notices, ElementsAre(testing::StartsWith("10 of 40 images")));
  for (const std::size_t image : {5, 10, 15, 20, 32})
    EXPECT_THAT(PartnersOf(image, round.pairs), IsSupersetOf({image - 1, image + 1}));
}

TEST(FollowUp, TriesImagesThatSeeTheSamePartOfAThird) {
  constexpr std::uint64_t kTop = 0xFFFF;
  constexpr std::uint64_t kBottom = kTop << 48;
  const std::vector<AttemptedImagePair> tried{{{0, 1}, {kTop, kTop}},
                                              {{0, 2}, {kTop, kBottom}},
                                              {{0, 3}, {kBottom, kTop}},
                                              {{0, 4}, {kTop, kTop}},
                                              {{1, 4}, {}}};
  const ImageCollection images = CollectionWithLooks(Iota(5));
  EXPECT_THAT(PlanFollowUpPairs(images, tried, 1), ElementsAre(Pair(1, 2), Pair(2, 4)));
  EXPECT_THAT(PlanFollowUpPairs(images, tried, kMaxFollowUpPairingRounds + 1), IsEmpty());
}

TEST(FollowUp, TriesToJoinSeparateGroups) {
  std::vector<AttemptedImagePair> tried;
  for (std::size_t i = 0; i + 1 < 100; ++i) tried.push_back({{i, i + 1}, {i == 69 ? 0U : 1U, 2}});
  const ImageIndexPairs pairs = PlanFollowUpPairs(CollectionWithLooks(Iota(100)), tried, 1);
  EXPECT_THAT(pairs, IsSupersetOf({Pair(68, 70), Pair(69, 71)}));
  EXPECT_THAT(pairs, Not(Contains(Pair(69, 70))));
  for (const auto& [a, b] : pairs) EXPECT_TRUE(a < 70 && b >= 70);
}

// Returns how many images a least-recently-used cache of `capacity` images loads for the pairs in
// this order.
std::size_t CountLoads(const ImageIndexPairs& pairs, const std::vector<std::size_t>& order,
                       std::size_t capacity) {
  std::vector<std::size_t> held;
  std::size_t loads = 0;
  for (const std::size_t i : order) {
    for (const std::size_t image : {pairs[i].first, pairs[i].second}) {
      loads += std::erase(held, image) == 0 ? 1 : 0;
      held.push_back(image);
      if (held.size() > capacity) held.erase(held.begin());
    }
  }
  return loads;
}

TEST(CacheFriendlyPairOrder, LoadsEachImageOfAShuffledGridAFewTimes) {
  constexpr int kSide = 40;
  std::vector<int> images = Iota(kSide * kSide);
  std::ranges::shuffle(images, std::mt19937(2));
  ImageIndexPairs pairs;
  for (int a = 0; a < kSide * kSide; ++a) {
    for (int b = 0; b < a; ++b) {
      if (std::hypot(a / kSide - b / kSide, a % kSide - b % kSide) < 2.5)
        pairs.push_back(SortedIndexPair(images[a], images[b]));
    }
  }
  SortAndDropRepeats(pairs);
  std::vector<std::size_t> order = CacheFriendlyPairOrder(pairs, 50);
  EXPECT_LT(CountLoads(pairs, order, 150), 2.5 * kSide * kSide);
  std::ranges::sort(order);
  EXPECT_THAT(order, testing::ElementsAreArray(Iota(static_cast<int>(pairs.size()))));
  EXPECT_GT(CountLoads(pairs, order, 150), 8 * kSide * kSide);
}

}  // namespace
}  // namespace tiepoint::test
