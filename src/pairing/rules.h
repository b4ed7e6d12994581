#pragma once

// The pairs that a rule wants before any has been tried.

#include "pairing/collection.h"
#include "pairing/options.h"

namespace tiepoint {

constexpr std::size_t kMostImagesForAllPairs = 300;

// What a rule comes to for a collection of some size.
struct PairingMethods {
  PairingMethods(const PairingOptions& options, std::size_t images);

  bool all_pairs = false;
  bool order = false;
  bool loops = false;
  bool position = false;  // And appearance for the images that have none.
  bool appearance = false;

  bool MayUseSignatures() const { return loops || FollowsUp(); }
  bool FollowsUp() const { return position || appearance; }
};

struct FirstRound {
  IndexPairs pairs;        // Sorted, each once.
  std::size_t placed = 0;  // The images that were paired by position.
};

FirstRound PlanFirstRound(const Collection& images, const PairingOptions& options);

}  // namespace tiepoint
