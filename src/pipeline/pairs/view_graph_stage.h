#pragma once

// The view-graph stage: all verified pairs in, a verdict on each out.

#include <set>

#include "multiview/pose_check.h"
#include "pipeline/pairs/look_alike_stage.h"
#include "pipeline/runtime/runtime.h"
#include "store/store.h"
#include "tiepoint/options.h"

namespace tiepoint {

// What the view graph's verdicts are made from.
struct ViewGraphInputs {
  // Gathers the pairs that Tiepoint has verified, except for the `stale` and the excluded ones.
  ViewGraphInputs(Store& store, const std::set<ImagePair>& stale, bool enabled,
                  const VerifyOptions& verify_options);

  // Returns a hash of the inputs and of the verdicts that the catalog has for them. The verdicts
  // count because verifying a pair again undoes its rejection.
  Hash Digest(const Catalog& catalog) const;

  // Without this, the stage accepts every pair.
  bool is_enabled;
  VerifyOptions options;
  KnownPoseUse known_pose_use = KnownPoseUse::kHeld;
  // These are in an order that depends on their content, and for copies of a photo on their names.
  std::vector<ContentOrderedPair> pairs;
  // This has the catalog's record of each of `pairs`, since finding them in that order is slow.
  std::vector<const PairRecord*> records;
  // This lists the same pairs in the stored order, each with its index in `pairs`.
  std::vector<std::pair<ImagePair, std::size_t>> indices_in_stored_order;
  // These are the ones of `pairs` that the user keeps. They are accepted whatever a check says.
  std::set<ImagePair> kept;
  ImagesWithPlaces images;
};

struct ViewGraphResult {
  std::size_t changed_verdicts = 0;
  // This is PoseCheck::contradiction. If it is not empty, the known poses have judged no pair.
  std::string contradiction_of_poses = {};
};

// Judges each of the pairs by the known poses and the other pairs, and stores the verdicts that
// have changed. The publish stage acts on them.
ViewGraphResult CheckViewGraph(const ViewGraphInputs& inputs, Store& store, Runtime& runtime);

}  // namespace tiepoint
