#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace tiepoint {

enum class PairingRule : std::uint8_t {
  kExhaustive,
  kSequential,
  kList,  // No pairs but those that a list names.
};

struct PairingOptions {
  PairingRule rule = PairingRule::kExhaustive;
  int overlap = 10;           // Sequential: each image meets this many of those that follow it,
  bool power_of_two = false;  // and those 1, 2, 4... places on, for as many doublings.

  void Validate() const;
};

// Two places in a list of names.
using IndexPair = std::pair<std::size_t, std::size_t>;

// `names` are paths with '/', in any order. Each pair comes once.
std::vector<IndexPair> PlanPairs(std::span<const std::string> names, const PairingOptions& options);

}  // namespace tiepoint
