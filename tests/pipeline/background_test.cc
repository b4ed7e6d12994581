// Which captures have a still background, on rendered scenes. tests/tools/test_turntable.py checks
// the models.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>

#include "datasets/captures.h"
#include "datasets/image_files.h"
#include "support/moving_block.h"
#include "support/scene_folder.h"

namespace tiepoint::test {
namespace {

// Adds photos from one spot, in each of which the block has the place and the turn that `pose_in`
// gives for its index.
void AddPhotosOfBlock(const SceneFolder& scene, int count,
                      const std::function<BlockPose(int)>& pose_in) {
  for (int i = 0; i < count; ++i)
    scene.Add(WallWithBlock(pose_in(i)), {ShotOfWall()}, fmt::format("{}-", i));
}

BlockPose TurnedBlock(int step) { return {.turn_degrees = 20.0 + 12 * step}; }

DatabaseOverview RunWithFewFeatures(const SceneFolder& scene) {
  return scene.Run(Command::kRun, {{"max-features", "1200"}}).overview;
}

// Expects that all the photos are paired by their background, as if there were no search for one.
void ExpectOneViewWithoutStillBackground(const SceneFolder& scene) {
  const DatabaseOverview overview = RunWithFewFeatures(scene);
  EXPECT_EQ(overview.images_with_still_background, 0);
  EXPECT_EQ(overview.pairs_verified, overview.pairs_planned);
}

TEST(StillBackground, IsFoundBehindABlockThatTurnsAndPauses) {
  const SceneFolder scene;
  AddPhotosOfBlock(scene, 8, [](int i) { return TurnedBlock(std::max(i - 2, 0)); });
  EXPECT_EQ(RunWithFewFeatures(scene).images_with_still_background, 8);
  EXPECT_EQ(scene.Pair("0-0.png", "1-0.png").record.outcome, PairOutcome::kOverlay);
  EXPECT_TRUE(scene.Pair("0-0.png", "3-0.png").record.IsAccepted());
  EXPECT_TRUE(scene.Pair("1-0.png", "3-0.png").record.IsAccepted());
}

TEST(StillBackground, IsNotFoundInCopiesOfOneView) {
  const SceneFolder scene;
  AddPhotosOfBlock(scene, 5, [](int) { return TurnedBlock(0); });
  ExpectOneViewWithoutStillBackground(scene);
}

TEST(StillBackground, IsNotFoundBehindABlockThatPassesOnABend) {
  const SceneFolder scene;
  // A nearer block would hide so much of the wall that the rest could pass for an overlay.
  AddPhotosOfBlock(scene, 8, [](int i) {
    return BlockPose{.x = 1.2 * (i - 3.5), .y = 1, .turn_degrees = 20.0 + 5 * i};
  });
  ExpectOneViewWithoutStillBackground(scene);
}

// The photos are also those of a camera that creeps past the block before a very far scene.
TEST(StillBackground, IsNotFoundBehindABlockThatCreepsWithoutTurning) {
  const SceneFolder scene;
  AddPhotosOfBlock(scene, 5, [](int i) { return BlockPose{.x = 0.15 * i, .turn_degrees = 30}; });
  ExpectOneViewWithoutStillBackground(scene);
}

TEST(StillBackground, IsNotFoundWhereAWalkRestsWhileSomethingTurns) {
  const SceneFolder scene;
  AddPhotosOfBlock(scene, 4, TurnedBlock);
  std::vector<datasets::Shot> walk(5, ShotOfWall());
  for (std::size_t i = 0; i < walk.size(); ++i) walk[i].centre.x() += 0.5 * (i + 1);
  scene.Add(WallWithBlock(TurnedBlock(3)), walk, "walk");
  ExpectOneViewWithoutStillBackground(scene);
}

TEST(StillBackground, IsNotFoundInAPanoramaWithRepeatedPhotos) {
  const SceneFolder scene;
  const datasets::Capture panorama = datasets::MakeCapture("panorama", 2, 320, 0);
  for (int i = 0; i < 8; ++i) {
    datasets::WriteImageFile(panorama.render(i / 4, panorama.shots[i / 4]),
                             scene.photos() / fmt::format("{}.png", i));
  }
  ExpectOneViewWithoutStillBackground(scene);
  EXPECT_EQ(scene.Pair("0.png", "4.png").geometry.kind, PairKind::kPanoramic);
}

}  // namespace
}  // namespace tiepoint::test
