// The frames that are chosen of something that moves before a resting camera.

#include <gmock/gmock.h>

#include <functional>

#include "support/moving_block.h"
#include "video/frame_choice.h"

namespace tiepoint::test {
namespace {

std::vector<int> ChooseFramesOfBlock(int count, const std::function<BlockPose(int)>& pose_in) {
  std::vector<int> chosen;
  const auto chooser =
      MakeMotionFrameChooser([&](const SharedFrame& frame) { chosen.push_back(frame->number); });
  for (int i = 0; i < count; ++i) {
    const auto frame = std::make_shared<VideoFrame>();
    frame->number = i;
    frame->luma = Render(WallWithBlock(pose_in(i)), ShotOfWall());
    chooser->Add(std::make_shared<MeasuredFrame>(frame));
  }
  chooser->Finish();
  return chosen;
}

TEST(ObjectFollower, SpansATurnInEvenSteps) {
  const std::vector<int> chosen =
      ChooseFramesOfBlock(50, [](int i) { return BlockPose{.turn_degrees = 2.0 * i}; });
  ASSERT_GE(chosen.size(), 6);
  EXPECT_LE(chosen.front(), 4);
  EXPECT_GE(chosen.back(), 42);
  for (std::size_t i = 2; i < chosen.size(); ++i)
    EXPECT_THAT(chosen[i] - chosen[i - 1], testing::AllOf(testing::Ge(2), testing::Le(8)));
}

TEST(ObjectFollower, TakesNoFrameOfWhatPassesThrough) {
  const auto pose_in = [](int i) { return BlockPose{.x = 0.12 * i - 6, .turn_degrees = 30}; };
  EXPECT_THAT(ChooseFramesOfBlock(100, pose_in), testing::SizeIs(1));
}

}  // namespace
}  // namespace tiepoint::test
