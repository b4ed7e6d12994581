#pragma once

#include <functional>
#include <memory>

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"
#include "multiview/look_alikes/believed_graph.h"
#include "multiview/look_alikes/pair_evidence.h"

namespace tiepoint {

// A scene, and whatever owns its keypoints.
struct LoadedScene {
  Scene scene;
  std::vector<std::shared_ptr<const void>> owners = {};
};

// Returns a scene with these images of a match graph, in their order. Several threads may call it.
using SceneLoader = std::function<LoadedScene(std::span<const std::uint32_t> images)>;

// A rough model of some images from their believed pairs alone. It leaves every cycle open, so it
// shows whether a pair that would close one is a loop closure or a look-alike: the two ends of a
// true loop meet to within the drift, and two copies of an object stay apart.
class OpenModel {
 public:
  // The subgraph's pairs must connect its images.
  OpenModel(const MatchGraph& graph, std::span<const PairEvidence> evidence,
            const Subgraph& subgraph, const SceneLoader& load_scene,
            const AlignmentRuntime& runtime);

  // These tell whether the subgraph has both images of the pair with this index in the graph, and
  // whether the model has placed them.
  bool Covers(std::size_t pair) const;
  bool CanJudge(std::size_t pair) const;

  // Tells whether the model contradicts the pair's main motion, or so many of its strays that they
  // would join the tracks of two copies as well.
  bool Contradicts(std::size_t pair) const;
  bool ContradictsMainMotion(std::size_t pair) const;

 private:
  // Where an image shows one of the model's points, and how far away that is.
  struct RangeSample {
    Eigen::Vector2f pixel;
    float range;
  };

  std::uint32_t NumberOf(std::uint32_t image) const;
  // Returns up to `count` of a pair's matches, with the model's numbers for its images. Those that
  // follow its main motion are in the first part, and the strays in the second.
  std::pair<MatchedPair, MatchedPair> SplitMatches(std::size_t pair, std::size_t count) const;
  void MeasurePathLengths(std::span<const ScenePair> pairs);
  double RangeAt(std::uint32_t image, const Keypoint& keypoint) const;
  bool ContradictsFollowers(const MatchedPair& numbered) const;
  std::size_t CountPointsApart(const MatchedPair& numbered) const;
  bool IsRotationOff(const MatchedPair& numbered) const;

  const MatchGraph& graph_;
  std::span<const PairEvidence> evidence_;
  std::vector<std::uint32_t> images_;
  // Its scene has the refined cameras.
  LoadedScene loaded_;
  std::vector<CameraPose> poses_;
  // This is empty for an image that has no pose.
  std::vector<std::vector<RangeSample>> ranges_;
  // These are the lengths of the shortest paths along pairs, from each camera to each other.
  Eigen::MatrixXd path_lengths_;
};

}  // namespace tiepoint
