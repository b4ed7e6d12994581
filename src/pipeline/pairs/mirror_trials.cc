#include "pipeline/pairs/mirror_trials.h"

#include <algorithm>

#include "matching/matcher.h"
#include "matching/mirrored_descriptors.h"

namespace tiepoint {
namespace {

constexpr std::size_t kFeaturesOfTrial = 384;

Descriptors StrongestDescriptorsOf(ImageId id, Store& store) {
  const std::shared_ptr<const Descriptors> all = store.features().DescriptorsOf(id);
  Descriptors strongest(all->type(), std::min(all->size(), kFeaturesOfTrial));
  std::ranges::copy(all->bytes().first(strongest.bytes().size()), strongest.bytes().begin());
  return strongest;
}

bool AreUpright(std::span<const Keypoint> keypoints) {
  return std::ranges::adjacent_find(keypoints, std::not_equal_to(), &Keypoint::angle) ==
         keypoints.end();
}

}  // namespace

TrialMatcher MakeTrialMatcher(std::span<const ImageId> ids, Store& store) {
  const std::shared_ptr<Matcher> matcher = MakeMatcher(MatchOptions(), Device());
  return [ids, &store, matcher](const MatchedPair& pair, Handedness handedness) -> std::size_t {
    const auto [first_id, second_id] = std::pair(ids[pair.first], ids[pair.second]);
    const std::optional<FeatureType> type = store.catalog().images.at(first_id).feature_type;
    if (!type || type != store.catalog().images.at(second_id).feature_type) return 0;
    // Learned descriptors cannot be mirrored, so a trial could tell nothing.
    if (type == FeatureType::kLearned) return 0;
    Descriptors first = StrongestDescriptorsOf(first_id, store);
    const Descriptors second = StrongestDescriptorsOf(second_id, store);
    if (handedness == Handedness::kOpposite)
      first =
          MirroredDescriptors(first, AreUpright(store.features().KeypointsOf(first_id)->points));
    const std::array loaded{matcher->Load(first), matcher->Load(second)};
    const LoadedImagePair trial{loaded[0].get(), loaded[1].get()};
    return matcher->Match({&trial, 1}).front().size();
  };
}

}  // namespace tiepoint
