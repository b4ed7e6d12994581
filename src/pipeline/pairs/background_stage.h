#pragma once

// The background stage: keypoints and a few matched pairs in, each image's still background out.
// docs/verification.md explains the method.

#include <functional>

#include "pipeline/pairs/pair_task.h"
#include "pipeline/runtime/runtime.h"

namespace tiepoint {

// What the still backgrounds are found from, besides the features in the store.
struct BackgroundInputs {
  bool is_enabled;
  const PairStageOptions& options;
  // These are the pairs that have raw matches or can get them. Only those of the plan's first round
  // count, because the later ones depend on the result.
  std::span<const PairTask> tasks;
};

// Finds and stores the raw matches of these tasks.
using RawMatchFinder = std::function<void(std::vector<PairTask>)>;

// Finds the images that show an object turning before a still background, and stores which of their
// features lie on that. Returns true if it matched any pair or changed any background, after which
// the tasks must be listed again.
bool FindStillBackgrounds(const BackgroundInputs& inputs, const RawMatchFinder& match, Store& store,
                          Runtime& runtime);

// Tells the user how many images have a still background, if any has.
void AnnounceStillBackgrounds(const Catalog& catalog, Progress& progress);

}  // namespace tiepoint
