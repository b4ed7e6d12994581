#pragma once

// The plan stage: images and a pairing rule in, rounds of pairs out.

#include <optional>
#include <unordered_map>
#include <vector>

#include "pairing/first_round.h"
#include "pairing/follow_up.h"
#include "pipeline/pairs/appearance.h"
#include "pipeline/pairs/image_positions.h"

namespace tiepoint {

// Says which pairs of earlier plans a new plan removes, if it does not have them itself.
enum class EarlierPairPolicy : std::uint8_t {
  kKeep,
  kRemoveUnlessForeign,
  kRemoveAll,
};

// What a plan is made from, besides the images in the store.
struct PairPlanInputs {
  PairingOptions pairing = {};
  PositionPriorOptions positions = {};
  CodebookReuseOptions codebook = {};
  // These pairs are added to those of the rule.
  std::vector<ImagePair> listed_pairs = {};
  // After the rule's rounds come this many that pair the neighbours of each image with each other.
  int transitive_rounds = 0;
  EarlierPairPolicy earlier_pairs = EarlierPairPolicy::kKeep;
  // This drops the pairs that an earlier plan left unmatched, unless this plan continues that one.
  // Whoever stops a slow plan and chooses another does not want the rest of the first.
  bool drops_unmatched_pairs = false;
};

// Adds pairs to the store's plan, a round at a time. A round of the rule depends only on the images
// and on the results of the rounds before it, so other pairs change nothing. After the rule's last
// round comes one with every planned pair, and then the transitive rounds.
class PairPlan {
 public:
  // Plans the first round.
  PairPlan(PairPlanInputs inputs, Store& store, Runtime& runtime);

  // Returns the pairs of the present round, sorted.
  const std::vector<ImagePair>& round() const {
    return RuleMayPlanAnotherRound() ? latest_rule_round_.pairs : round_after_rule_has_ended_;
  }

  // Plans the next round, or returns false if there is none. The pairs of the present round must
  // have been verified.
  bool PlanNextRound();

  const ChosenPairingRules& rules() const { return rules_; }
  std::size_t image_count() const { return image_ids_.size(); }

  // Returns how many pairs of earlier plans it has removed.
  std::size_t removed_pairs() const { return removed_pairs_; }

 private:
  // Tells whether the results of the present round may lead the rule to another.
  bool RuleMayPlanAnotherRound() const {
    return rules_.needs().follow_up_rounds && !latest_rule_round_.pairs.empty();
  }

  void CollectImageNamesAndPositions();
  std::vector<ImagePair> PairsOfRigFrames();
  void PlanFirstRound();
  void PlanFollowUpRound();
  void PlanRoundOfAllPairs();
  Hash DigestOfFirstRoundInputs(Hash codebook) const;
  std::vector<ImagePair> ToImagePairs(const ImageIndexPairs& pairs) const;

  // Takes the stored round if that had the same inputs, and returns true then. Otherwise it calls
  // `plan`, and stores the result.
  bool ReuseOrPlanRound(Hash inputs, const std::function<ImageIndexPairs()>& plan);

  // Adds pairs to the store's plan, and returns how many of them were new.
  std::size_t AddPairsToStoredPlan(const std::vector<ImagePair>& pairs);
  void DropUnmatchedPairs();
  void DropDistantPairs(ImageIndexPairs& pairs) const;

  PairPlanInputs inputs_;
  Store& store_;
  Runtime& runtime_;
  // The rules know an image by its index in this list, whose order follows from the images'
  // content.
  std::vector<ImageId> image_ids_;
  std::unordered_map<ImageId, std::size_t> index_by_id_;
  ChosenPairingRules rules_;
  Hash positions_hash_ = 0;
  ImageCollection collection_;
  std::optional<AppearanceIndex> appearance_;
  int rule_round_number_ = 0;
  PairingRound latest_rule_round_;
  std::vector<AttemptedImagePair> tried_pairs_;
  // These are all the pairs of this plan so far. They are kept only if the others are to go.
  std::vector<ImagePair> pairs_planned_so_far_;
  // This is the present round, once the rule has no more.
  std::vector<ImagePair> round_after_rule_has_ended_;
  int transitive_rounds_done_ = 0;
  std::size_t removed_pairs_ = 0;
};

}  // namespace tiepoint
