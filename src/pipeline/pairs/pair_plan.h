#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "base/name_list.h"
#include "pairing/first_round.h"
#include "pairing/follow_up.h"
#include "pipeline/pairs/appearance.h"
#include "pipeline/pairs/image_positions.h"

namespace tiepoint {

// Adds the pairs of the pairing rule, and of a list, to those of a job's scene. A round depends
// only on the images and on the results of the rounds before it, so other pairs change nothing.
class PairPlan {
 public:
  // Plans the first round.
  PairPlan(Job& job, const std::optional<NameList>& list);

  // Whether the results of this round may call for another.
  bool MayGoOn() const { return rules_.needs().later_rounds && !round_.pairs.empty(); }

  const std::vector<ImagePair>& round() const { return round_.pairs; }

  // This round's pairs must be verified.
  void PlanNextRound();

  // Once it cannot go on: removes the pairs outside the plan, if the job is to prune.
  void Prune();

 private:
  void DescribeCollection();
  Hash FirstRoundInputs(Hash codebook) const;
  std::vector<ImagePair> ListedPairs(const NameList& list) const;
  std::vector<ImagePair> ToImagePairs(const IndexPairs& pairs) const;
  bool SettleRound(Hash inputs, const std::function<IndexPairs()>& plan);
  std::size_t Add(const std::vector<ImagePair>& pairs);
  void DropUntriedPairs();
  template <class Test>
  std::size_t Remove(const Test& is_unwanted);
  void DropDistantPairs(IndexPairs& pairs) const;

  Job& job_;
  std::vector<ImageId> ids_;  // In an order that follows from their content.
  std::unordered_map<ImageId, std::size_t> indices_;
  PairingOptions options_;
  ChosenRules rules_;
  Hash positions_hash_ = 0;
  Collection collection_;
  std::optional<Appearance> appearance_;
  int number_ = 0;
  PlannedRound round_;
  std::vector<TriedPair> tried_;
  std::optional<std::vector<ImagePair>> wanted_;  // If the others are to go.
};

// Under the rule "list", a job without a list has no pairs for the images that came after the last
// one. This throws then, since a mapper would silently leave them out.
void RequireNewImagesPaired(Job& job);

}  // namespace tiepoint
