#include "pipeline/pairs/pair_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/pairs/content_order.h"
#include "pipeline/pairs/frame_pairs.h"
#include "pipeline/pairs/transitive_pairs.h"
#include "store/result_status.h"

namespace tiepoint {

PairPlan::PairPlan(PairPlanInputs inputs, Store& store, Runtime& runtime)
    : inputs_(std::move(inputs)),
      store_(store),
      runtime_(runtime),
      image_ids_(InContentOrder(store.catalog().ImagesWithFeatures(), store)),
      rules_(inputs_.pairing, image_ids_.size(),
             AreMostPosesKnown(store.catalog().known_poses, image_ids_)) {
  CollectImageNamesAndPositions();
  PlanFirstRound();
  if (!RuleMayPlanAnotherRound()) PlanRoundOfAllPairs();
}

bool PairPlan::PlanNextRound() {
  if (RuleMayPlanAnotherRound()) {
    PlanFollowUpRound();
    if (!RuleMayPlanAnotherRound()) PlanRoundOfAllPairs();
    return true;
  }
  if (transitive_rounds_done_ == inputs_.transitive_rounds) return false;
  ++transitive_rounds_done_;
  round_after_rule_has_ended_ = FindTransitivePairs(store_.catalog(), runtime_);
  return store_.PlanPairs(round_after_rule_has_ended_) > 0;
}

void PairPlan::CollectImageNamesAndPositions() {
  for (const ImageId id : image_ids_) {
    index_by_id_.emplace(id, collection_.size());
    collection_.names.push_back(store_.catalog().images.at(id).name);
  }
  collection_.positions.resize(image_ids_.size());
  if (rules_.needs().positions) {
    // Poses and GPS are in different frames, so only one of them can serve.
    const KnownPosesByImage& poses = store_.catalog().known_poses;
    ImagePositions positions =
        AreMostPosesKnown(poses, image_ids_)
            ? PositionsOfKnownPoses(store_.catalog(), image_ids_)
            : PositionsOfPriors(store_.PositionsOf(image_ids_), inputs_.positions);
    collection_.directions = std::move(positions.directions);
    collection_.positions = std::move(positions.positions_m);
    positions_hash_ = positions.hash;
  }
  collection_.find_similar = [this](const SimilarImageQuery& query) {
    return appearance_ ? appearance_->FindSimilarImages(query) : std::vector<SimilarImageRanking>();
  };
}

// A list takes no other pairs, and the exhaustive rule has them all.
std::vector<ImagePair> PairPlan::PairsOfRigFrames() {
  const auto uses = [&](std::string_view rule) {
    return std::ranges::count(rules_.Names(), rule) > 0;
  };
  if (uses(kListPairingModeName) || uses("exhaustive")) return {};
  return PairsAcrossRigCameras(store_.Rigs(), store_.catalog(),
                               uses("sequential") ? inputs_.pairing.overlap : 0);
}

void PairPlan::PlanFirstRound() {
  const std::vector<ImagePair> rig_pairs = PairsOfRigFrames();
  const auto plan = [&] {
    FirstPairingRound first = rules_.PlanFirstRound(collection_);
    for (const std::string& notice : first.notices) runtime_.progress().Notice(notice);
    for (const ImagePair pair : rig_pairs)
      first.pairs.push_back(
          SortedIndexPair(index_by_id_.at(pair.first), index_by_id_.at(pair.second)));
    if (!rig_pairs.empty()) SortAndDropRepeats(first.pairs);
    return std::move(first.pairs);
  };
  bool continues_earlier_plan = false;
  // Only a round that goes by appearance is slow enough to be worth storing.
  if (rules_.needs().signatures) {
    appearance_.emplace(image_ids_, inputs_.codebook, store_, runtime_);
    Hash digest = DigestOfFirstRoundInputs(appearance_->codebook_hash());
    if (!rig_pairs.empty()) digest = HashOf(digest, rig_pairs);
    continues_earlier_plan = ReuseOrPlanRound(digest, plan);
  } else {
    latest_rule_round_.pairs = ToImagePairs(plan());
    store_.DeferUntilNextChange([&] { store_.RemovePairingRounds(); });
  }
  if (inputs_.drops_unmatched_pairs && !continues_earlier_plan) DropUnmatchedPairs();
  AddPairsToStoredPlan(latest_rule_round_.pairs);
  AddPairsToStoredPlan(inputs_.listed_pairs);
}

void PairPlan::PlanFollowUpRound() {
  std::vector<InlierGridMasks> results;
  results.reserve(latest_rule_round_.pairs.size());
  for (const ImagePair pair : latest_rule_round_.pairs) {
    // The view graph's verdict depends on all pairs, and so must not steer the plan.
    const PairRecord& record = store_.catalog().pairs.at(pair);
    InlierGridMasks cells =
        results.emplace_back(record.IsVerified() ? record.inlier_grid_masks : InlierGridMasks{});
    const std::size_t first = index_by_id_.at(pair.first);
    const std::size_t second = index_by_id_.at(pair.second);
    if (first > second) std::swap(cells[0], cells[1]);
    tried_pairs_.push_back({SortedIndexPair(first, second), cells});
  }
  ++rule_round_number_;
  ReuseOrPlanRound(HashOf(latest_rule_round_.inputs, results), [&] {
    return PlanFollowUpPairs(collection_, tried_pairs_, rule_round_number_);
  });
  const std::size_t added = AddPairsToStoredPlan(latest_rule_round_.pairs);
  if (added == 0) return;
  runtime_.progress().Notice(
      fmt::format("round {}: {} more pair(s)", rule_round_number_ + 1, added));
}

// Only now is it known which pairs belong to the plan, so this also removes the others.
void PairPlan::PlanRoundOfAllPairs() {
  std::ranges::sort(pairs_planned_so_far_);
  const auto is_unwanted = [&](ImagePair pair, const PairRecord& record) {
    if (inputs_.earlier_pairs == EarlierPairPolicy::kKeep) return false;
    if (inputs_.earlier_pairs == EarlierPairPolicy::kRemoveUnlessForeign && record.IsForeign())
      return false;
    return !std::ranges::binary_search(pairs_planned_so_far_, pair);
  };
  std::vector<ImagePair> unwanted;
  for (const auto& [pair, record] : store_.catalog().pairs) {
    if (is_unwanted(pair, record)) {
      unwanted.push_back(pair);
    } else {
      round_after_rule_has_ended_.push_back(pair);
    }
  }
  removed_pairs_ = unwanted.size();
  if (!unwanted.empty()) store_.RemovePairs(std::move(unwanted));
}

Hash PairPlan::DigestOfFirstRoundInputs(Hash codebook) const {
  // The binding stops compiling when an option is added, so that none can be left out of the hash.
  const auto& [pairs, overlap, power_of_two, loop_closure, neighbours] = inputs_.pairing;
  Hash digest = HashOf(codebook, image_ids_, pairs, overlap, power_of_two, loop_closure, neighbours,
                       positions_hash_, inputs_.positions.max_distance_m);
  for (std::size_t i = 0; i < image_ids_.size(); ++i)
    digest = HashOf(digest, store_.FeaturesHashOf(image_ids_[i]), collection_.names[i]);
  return digest;
}

std::vector<ImagePair> PairPlan::ToImagePairs(const ImageIndexPairs& pairs) const {
  std::vector<ImagePair> converted(pairs.size());
  std::ranges::transform(pairs, converted.begin(), [&](ImageIndexPair pair) {
    return ImagePair::Of(image_ids_[pair.first], image_ids_[pair.second]);
  });
  std::ranges::sort(converted);
  return converted;
}

bool PairPlan::ReuseOrPlanRound(Hash inputs, const std::function<ImageIndexPairs()>& plan) {
  std::optional<PairingRound> stored = store_.EarlierPairingRound(rule_round_number_);
  const auto is_sound = [&](ImagePair pair) {
    return pair.first < pair.second && index_by_id_.contains(pair.first) &&
           index_by_id_.contains(pair.second);
  };
  if (stored && std::ranges::all_of(stored->pairs, is_sound) &&
      JudgeResult(Provenance{.inputs = stored->inputs}, {.inputs = inputs}) ==
          ResultStatus::kCurrent) {
    latest_rule_round_ = std::move(*stored);
    return true;
  }
  ImageIndexPairs planned = runtime_.timeline().Time("pair", plan);
  DropDistantPairs(planned);
  latest_rule_round_ = {inputs, ToImagePairs(planned)};
  store_.DeferUntilNextChange(
      [&] { store_.PutPairingRound(rule_round_number_, latest_rule_round_); });
  return false;
}

std::size_t PairPlan::AddPairsToStoredPlan(const std::vector<ImagePair>& pairs) {
  if (inputs_.earlier_pairs != EarlierPairPolicy::kKeep)
    pairs_planned_so_far_.insert(pairs_planned_so_far_.end(), pairs.begin(), pairs.end());
  return store_.PlanPairs(pairs);
}

void PairPlan::DropUnmatchedPairs() {
  std::vector<ImagePair> dropped;
  for (const auto& [pair, record] : store_.catalog().pairs) {
    if (!record.match_count && !record.verified_inlier_count &&
        !std::ranges::binary_search(latest_rule_round_.pairs, pair)) {
      dropped.push_back(pair);
    }
  }
  if (dropped.empty()) return;
  runtime_.progress().Notice(
      fmt::format("dropped {} unmatched pair(s) of an earlier plan", dropped.size()));
  store_.RemovePairs(std::move(dropped));
}

void PairPlan::DropDistantPairs(ImageIndexPairs& pairs) const {
  std::erase_if(pairs, [&](ImageIndexPair pair) {
    const std::optional<CameraPositionMetres>& a = collection_.positions[pair.first];
    const std::optional<CameraPositionMetres>& b = collection_.positions[pair.second];
    return a && b &&
           std::hypot((*a)[0] - (*b)[0], (*a)[1] - (*b)[1], (*a)[2] - (*b)[2]) >
               inputs_.positions.max_distance_m;
  });
}

}  // namespace tiepoint
