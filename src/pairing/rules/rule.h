#pragma once

// To add a rule: define one of these in a file of this folder, and list it in first_round.cc.

#include <set>
#include <string>

#include "pairing/collection.h"
#include "pairing/options.h"

namespace tiepoint {

// What the rules want of the first round.
struct Wishes {
  IndexPairs pairs;
  // These are paired with those most like them, in one search for all rules.
  std::set<std::size_t> by_appearance;
  std::vector<std::string> notices;
};

// What a job must provide for a rule.
struct RuleNeeds {
  bool positions = false;
  bool signatures = false;
  bool later_rounds = false;
};

struct PairingRule {
  std::string_view name;  // For `--pairs`.
  void (*wish)(const Collection& images, const PairingOptions& options, Wishes& wishes);
  RuleNeeds (*needs)(const PairingOptions&) = [](const PairingOptions&) { return RuleNeeds(); };
};

}  // namespace tiepoint
