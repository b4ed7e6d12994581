#include "pairing/pairing.h"

#include <gmock/gmock.h>

#include <set>

namespace tiepoint::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(Pairing, ExhaustiveGivesEachPairOnce) {
  const std::vector<IndexPair> pairs = PlanPairs(std::vector<std::string>(20), {});
  EXPECT_EQ(pairs.size(), 190);
  EXPECT_EQ(std::set(pairs.begin(), pairs.end()).size(), 190);
  EXPECT_TRUE(PlanPairs({}, {}).empty());
}

TEST(Pairing, SequentialFollowsNaturalOrder) {
  const std::vector<std::string> names{"f10.jpg", "f9.jpg", "f100.jpg", "f11.jpg"};
  EXPECT_THAT(PlanPairs(names, {PairingRule::kSequential, 1}),
              ElementsAre(Pair(1, 0), Pair(0, 3), Pair(3, 2)));
  EXPECT_EQ(PlanPairs(names, {PairingRule::kSequential, 2'000'000'000, true}).size(), 6);
}

TEST(Pairing, PowersOfTwoReachFurther) {
  std::vector<std::string> names(100);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  std::vector<std::size_t> partners;
  for (const auto& [a, b] : PlanPairs(names, {PairingRule::kSequential, 6, true})) {
    if (a == 0) partners.push_back(b);
  }
  EXPECT_THAT(partners, ElementsAre(1, 2, 3, 4, 5, 6, 8, 16, 32));
}

}  // namespace
}  // namespace tiepoint::test
