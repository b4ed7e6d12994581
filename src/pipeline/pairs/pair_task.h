#pragma once

// Turns planned pairs into tasks, each of which knows the first stage that has work to do for it.

#include <span>

#include "pipeline/options/recipes.h"
#include "store/result_status.h"
#include "store/store.h"

namespace tiepoint {

// The options of the stages that work on one pair, their recipes, and what they are to redo.
struct PairStageOptions {
  MatchOptions match;
  VerifyOptions verify;
  bool guided;
  bool second_look;
  Recipes recipes;
  // Without this, stored raw matches are verified as they are, and pairs that have none are
  // skipped.
  bool may_match = true;
  RedoPolicy redo_matches = {};
  RedoPolicy redo_geometry = {};
};

// The stages that work on one pair, in their order. A second look takes the place of verification.
enum class PairStage : std::uint8_t { kMatch, kVerify, kSecondLook, kGuided, kDone };

// A pair on its way through matching, verification and guided matching.
struct PairTask {
  bool NeedsMatching() const { return first_stage == PairStage::kMatch; }
  bool IsSecondLook() const { return first_stage == PairStage::kSecondLook; }
  // Tells whether the task starts with a search for raw matches or for candidates.
  bool StartsWithSearch() const { return NeedsMatching() || IsSecondLook(); }

  // Returns a copy of the task's new raw matches for the store, with their provenance.
  RawMatches MatchesToStore(const Recipes& recipes) const {
    return {matches, Provenance{recipes.matching, pair.features_hash}};
  }

  ContentOrderedPair pair;
  // This is the first stage whose result must be made. All later ones must then run too.
  PairStage first_stage = PairStage::kMatch;
  // These are the raw matches from `pair.first` to `pair.second`. They are empty until they have
  // been found or read. For a second look they are its candidates.
  Matches matches = {};
};

// Returns a task for each of these planned pairs, or of all, whose images have features.
std::vector<PairTask> ListAllPairTasks(Store& store, const PairStageOptions& options);
std::vector<PairTask> ListPairTasks(Store& store, const PairStageOptions& options,
                                    std::span<const ImagePair> pairs);

// Tells whether a pair's images have descriptors that cannot be compared. Imported features may be
// of another type, and so may those of a job that changed the type or the normalisation and was
// interrupted.
bool HasIncomparableFeatures(const Catalog& catalog, const Recipes& recipes, ImagePair pair);

// Returns the tasks that have raw matches, or can get them.
std::vector<PairTask> TasksWithObtainableMatches(const Catalog& catalog, const Recipes& recipes,
                                                 std::vector<PairTask> tasks);

// Returns the first stage that has work to do for a pair whose raw matches are to stay. The answer
// depends on the cameras, so it must be asked again after calibration.
PairStage FirstStageAfterMatching(const Catalog& catalog, const PairStageOptions& options,
                                  const ContentOrderedPair& pair);

// Counts the tasks that some stage has work to do for.
std::size_t CountUnfinishedPairTasks(std::span<const PairTask> tasks);

}  // namespace tiepoint
