#include "matching/opencl_batch.h"

#include <gtest/gtest.h>

namespace tiepoint::test {
namespace {

// Returns the pair of two sets, for a plain search.
DescriptorSetPair PlainPairOf(const OpenClDescriptorSet& first, const OpenClDescriptorSet& second) {
  return {&first, &second, DescriptorEmbedding::kUnsignedAsStored, nullptr, MatchRule::kByOptions};
}

TEST(OpenClBatch, HoldsEachSetOnceAndBoundsItsMemory) {
  std::vector<OpenClDescriptorSet> sets(100);
  for (OpenClDescriptorSet& set : sets) set.count = 8192;
  std::vector<DescriptorSetPair> chain;
  for (std::size_t i = 1; i < sets.size(); ++i) chain.push_back(PlainPairOf(sets[i - 1], sets[i]));
  const OpenClBatch of_chain(chain);
  EXPECT_EQ(of_chain.pairs().size(), 30);
  EXPECT_EQ(of_chain.descriptor_count(), 31 * 8192);

  const std::vector repeated(100, chain.front());
  const OpenClBatch of_repeated(repeated);
  EXPECT_EQ(of_repeated.pairs().size(), 64);
  EXPECT_EQ(of_repeated.sets().size(), 2);

  sets.front().count = 1'000'000;
  EXPECT_EQ(OpenClBatch(chain).pairs().size(), 1);
}

}  // namespace
}  // namespace tiepoint::test
