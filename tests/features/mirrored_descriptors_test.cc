#include "matching/mirrored_descriptors.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "features/extraction.h"

namespace tiepoint::test {
namespace {

TEST(MirroredDescriptors, MatchThoseOfTheMirrorImage) {
  const GreyImage image = RenderedImage(321, 241);
  GreyImage mirror(image.width(), image.height());
  for (int y = 0; y < image.height(); ++y)
    std::reverse_copy(image.Row(y), image.Row(y) + image.width(), mirror.Row(y));
  for (const FeatureType type : {FeatureType::kSift, FeatureType::kSurf}) {
    for (const bool is_upright : {false, true}) {
      FeatureOptions options;
      options.upright = is_upright;
      const BackEnd back_end{.device = kCpu, .type = type};
      Features features = ExtractWith(back_end, image.View(), options);
      const Features expected = ExtractWith(back_end, mirror.View(), options);
      const std::size_t plain_matches = MatchOnCpu(features, expected).size();
      features.descriptors = MirroredDescriptors(features.descriptors, is_upright);
      const std::size_t matches = MatchOnCpu(features, expected).size();
      EXPECT_GT(matches, 0.6 * features.keypoints.size()) << is_upright;
      EXPECT_GT(matches, 5 * plain_matches) << is_upright;
    }
  }
}

}  // namespace
}  // namespace tiepoint::test
