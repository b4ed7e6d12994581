#pragma once

// Plans the first round of pairs: those that the pairing rules propose before any pair has been
// matched.

#include "pairing/rules/rule.h"

namespace tiepoint {

// Returns every value that PairingOptions::pairs may have.
std::vector<std::string_view> PairingModeNames();

// The plan of the first round of matching.
struct FirstPairingRound {
  // The pairs are sorted, and each occurs once.
  ImageIndexPairs pairs;
  // Messages for the user, such as how many images have no usable position.
  std::vector<std::string> notices;
};

// The pairing rules that the options select for a collection of a given number of images.
class ChosenPairingRules {
 public:
  ChosenPairingRules(PairingOptions options, std::size_t images, bool are_most_poses_known = false);

  // Returns the rules' names, or "list" alone if only listed pairs are matched.
  std::vector<std::string_view> Names() const;
  // Returns what a job must provide for these rules together.
  const PairingRuleNeeds& needs() const { return needs_; }

  // Returns the union of the pairs that the rules propose.
  FirstPairingRound PlanFirstRound(const ImageCollection& images) const;

 private:
  PairingOptions options_;
  std::vector<const PairingRule*> rules_;
  PairingRuleNeeds needs_;
};

}  // namespace tiepoint
