#include "video/frame_limit.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace tiepoint::test {
namespace {

TEST(FrameLimit, TheSharesAddUpAndFollowTheClipsLengths) {
  std::minstd_rand random(1);
  for (int round = 0; round < 1000; ++round) {
    std::vector<std::size_t> counts(1 + random() % 6);
    for (std::size_t& count : counts) count = 1 + random() % 40;
    const std::size_t total = std::reduce(counts.begin(), counts.end());
    const std::size_t limit = counts.size() + random() % total;
    const std::vector<std::size_t> shares = ShareOutFrames(counts, limit);
    ASSERT_EQ(std::reduce(shares.begin(), shares.end()), std::min(limit, total));
    for (std::size_t i = 0; i < counts.size(); ++i) {
      ASSERT_GE(shares[i], 1);
      ASSERT_LE(shares[i], counts[i]);
      ASSERT_NEAR(shares[i], 1.0 * counts[i] * std::min(limit, total) / total, counts.size());
    }
  }
}

}  // namespace
}  // namespace tiepoint::test
