#include "pairing/pairing.h"

#include <gmock/gmock.h>

#include <set>

#include "pairing/pair_list.h"
#include "support/environment.h"

namespace tiepoint::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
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

std::vector<IndexPair> Listed(std::string_view text) {
  const ScratchFolder folder;
  const std::vector<std::string> names{"a.jpg", "sub/b.jpg", "c d, e.jpg"};
  return PairList(folder.Write("pairs.txt", text)).Resolve(names);
}

TEST(PairList, ReadsListsAsPeopleWriteThem) {
  for (const std::string_view text :
       {"a.jpg sub/b.jpg\na.jpg \"c d, e.jpg\"\n",
        "\xEF\xBB\xBF# pairs\r\n\r\n  a.jpg\t \tsub\\b.jpg # near\r\n\"a.jpg\" \"c d, e.jpg\"",
        "./a.jpg,sub/b.jpg\na.jpg a.jpg\na.jpg;\"c d, e.jpg\";\n"}) {
    EXPECT_THAT(Listed(text), ElementsAre(Pair(0, 1), Pair(0, 2))) << text;
  }
}

TEST(PairList, ErrorsNameTheLineAndTheCause) {
  EXPECT_THAT(ErrorOf([] { Listed("a.jpg sub/b.jpg\n\na.jpg x.jpg"); }),
              HasSubstr("pairs.txt:3: no image is named \"x.jpg\""));
  EXPECT_THAT(ErrorOf([] { Listed("a.jpg c d.jpg"); }), HasSubstr("pairs.txt:1: expected two"));
  EXPECT_THAT(ErrorOf([] { Listed("a.jpg \"c d"); }), HasSubstr("quote is not closed"));
  EXPECT_THAT(ErrorOf([] { Listed("# nothing\n"); }), HasSubstr("lists no pairs"));
}

}  // namespace
}  // namespace tiepoint::test
