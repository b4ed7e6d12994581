#pragma once

// The pairs that the rules want before any has been tried.

#include "pairing/rules/rule.h"

namespace tiepoint {

// What PairingOptions::pairs may be.
std::vector<std::string_view> PairingChoices();

struct FirstRound {
  IndexPairs pairs;  // Sorted, each once.
  std::vector<std::string> notices;
};

// The rules that the options come to for a collection of some size.
class ChosenRules {
 public:
  ChosenRules(PairingOptions options, std::size_t images);

  std::vector<std::string_view> Names() const;
  const RuleNeeds& needs() const { return needs_; }

  FirstRound PlanFirstRound(const Collection& images) const;

 private:
  PairingOptions options_;
  std::vector<const PairingRule*> rules_;
  RuleNeeds needs_;
};

}  // namespace tiepoint
