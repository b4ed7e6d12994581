#pragma once

#include "pipeline/pairs/guided_stage.h"
#include "pipeline/pairs/pair_task.h"
#include "pipeline/runtime/runtime.h"

namespace tiepoint {

// Takes matched pairs through the verify and guided stages to the store. Each verifying thread has
// one, and the cameras must be final before it starts.
class PairWorker {
 public:
  // Only guided matching needs the `matcher`, which gets `pairs_per_guided_batch` pairs at a time.
  PairWorker(const PairStageOptions& options, Store& store, Runtime& runtime, PairMatcher* matcher,
             std::size_t pairs_per_guided_batch)
      : options_(options),
        store_(store),
        runtime_(runtime),
        matcher_(matcher),
        pairs_per_guided_batch_(pairs_per_guided_batch) {}

  // Starts on a pair. Its task must have the raw matches, unless its verified geometry is current.
  void VerifyAndGuide(PairTask task);

  // Finishes the pairs that are waiting for the guided stage's batch to fill.
  void Flush();

 private:
  Verification StoredVerification(const PairViews& pair) const;
  void StoreResults(const PairTask& task, const GuidedMatchingInputs& verified,
                    const Verification& guided) const;
  // Records that a second look found nothing better.
  void StoreFirstLookAsFinal(ImagePair pair, Hash inputs) const;

  const PairStageOptions& options_;
  Store& store_;
  Runtime& runtime_;
  PairMatcher* matcher_;
  std::size_t pairs_per_guided_batch_;
  // These two run in parallel, with an entry for each pair in the guided stage's next batch.
  std::vector<PairTask> guided_batch_tasks_;
  std::vector<GuidedMatchingInputs> guided_batch_inputs_;
};

}  // namespace tiepoint
