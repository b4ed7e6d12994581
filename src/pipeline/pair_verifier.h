#pragma once

#include <optional>

#include "geometry/verify.h"
#include "pipeline/device_features.h"
#include "pipeline/job.h"
#include "pipeline/pair_task.h"

namespace tiepoint {

// What a pair's geometry is a function of, besides its matches and the options.
Hash VerificationInputs(const Scene& scene, const PairTask& task);

// The job's options, with a seed that belongs to the pair.
VerifyOptions OptionsFor(const Job& job, const PairTask& task);

// Takes matched pairs to the database: verifies, matches again with guidance if asked, and stores.
// The cameras must be final. Several threads may share one.
class PairVerifier {
 public:
  // Only guided matching needs the matcher.
  PairVerifier(Job& job, Matcher* matcher);

  void VerifyAndStore(PairTask task);

 private:
  void AddGuidedMatches(const PairTask& task, const View& first, const View& second,
                        Verification& result);
  void Store(PairTask task, Verification result) const;

  Job& job_;
  Matcher* matcher_;
  std::optional<DeviceFeatures> guided_features_;
};

}  // namespace tiepoint
