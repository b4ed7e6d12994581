#pragma once

#include <array>
#include <cstdint>

namespace tiepoint {

// Says which nearest neighbours are matches. Both rules keep to the options' `max_distance` and
// `max_matches`.
enum class MatchRule : std::uint8_t {
  // The options' ratio test applies, and their cross-check.
  kByOptions,
  // Two features match if each is the other's nearest neighbour.
  kMutualNearest,
};

inline constexpr std::array kMatchRules{MatchRule::kByOptions, MatchRule::kMutualNearest};

}  // namespace tiepoint
