#include "pipeline/pairs/pose_check_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/workers.h"
#include "geometry/cameras/absolute_pose.h"

namespace tiepoint {

PairsRefutedByPoses CheckPairsAgainstKnownPoses(std::span<const ContentOrderedPair> pairs,
                                                KnownPoseUse use, Store& store, Runtime& runtime) {
  const Catalog& catalog = store.catalog();
  std::vector<ImageId> ids;
  std::vector<std::optional<CameraPose>> poses;
  std::map<ImageId, std::uint32_t> numbers;
  for (const auto& [id, known] : catalog.known_poses) {
    numbers.emplace(id, ids.size());
    ids.push_back(id);
    poses.emplace_back(ToCameraPose(known.pose));
  }
  std::vector<SampledPair> sampled;
  for (const ContentOrderedPair& pair : pairs) {
    if (!numbers.contains(pair.first) || !numbers.contains(pair.second)) continue;
    sampled.push_back({numbers[pair.first], numbers[pair.second],
                       catalog.pairs.at(pair.InStoredOrder()).UnguidedInlierCount()});
  }
  if (sampled.empty()) return {};
  FeatureCache& features = store.features();
  ParallelFor(sampled.size(), runtime.threads(), [&](std::size_t i) {
    auto& [first, second, strength, bearings] = sampled[i];
    Matches inliers = store.VerifiedGeometryOf(ids[first], ids[second]).inliers;
    inliers.resize(std::min(inliers.size(), strength));
    bearings = SampleBearings(*features.ViewOf(ids[first]), *features.ViewOf(ids[second]), inliers);
  });
  const auto has_given_camera = [&](ImageId id) {
    return catalog.CameraRecordOf(id).focal_source == FocalSource::kUser;
  };
  PoseCheck check =
      CheckKnownPoses(poses, sampled, {use, std::ranges::any_of(ids, has_given_camera)});
  PairsRefutedByPoses refuted{{}, std::move(check.contradiction)};
  for (const std::size_t i : check.false_pairs)
    refuted.pairs.insert(ImagePair::Of(ids[sampled[i].first], ids[sampled[i].second]));
  if (!check.doubtful_images.empty()) {
    runtime.progress().Warning(fmt::format(
        "{} known pose(s) contradict their photos' matches and so reject no pair, such as that of "
        "{}",
        check.doubtful_images.size(), catalog.images.at(ids[check.doubtful_images[0]]).name));
  }
  return refuted;
}

}  // namespace tiepoint
