#pragma once

#include <vector>

#include "geometry/verify.h"
#include "pipeline/job.h"
#include "pipeline/pair_matcher.h"
#include "pipeline/pair_task.h"

namespace tiepoint {

// What a pair's geometry is a function of, besides its matches and the options.
Hash VerificationInputs(const Scene& scene, const PairTask& task);

// The job's options, with a seed that belongs to the pair.
VerifyOptions OptionsFor(const Job& job, const PairTask& task);

// Guided matching needs scales and angles in Tiepoint's conventions. Keypoints that were edited
// since may still rule it out.
bool MayBeGuided(const Job& job, const PairTask& task);

// Records that the task has been matched, and returns what stores that in place of all it had.
DatabaseWriter::Task TakeRawMatches(const Job& job, PairTask& task);

// In the database's order of the two images.
struct PairResult {
  TwoViewGeometry geometry;
  PairOutcome outcome;
  PairCounts counts;
  InlierCells cells;
};

// With the task's raw matches, if they are new.
void StoreVerified(Job& job, PairTask& task, PairResult result);

// Where guided matching places them.
std::vector<Point> UndistortedPoints(const View& view);

// Takes matched pairs to the database: verifies, matches again with guidance if asked, and stores.
// The cameras must be final. One per thread.
class PairVerifier {
 public:
  // Only guided matching needs the matcher. It waits until it has `guided_pairs` to match.
  PairVerifier(Job& job, PairMatcher* matcher, std::size_t guided_pairs)
      : job_(job), matcher_(matcher), guided_pairs_(guided_pairs) {}

  void Take(PairTask task);

  // Matches and stores the pairs that are waiting.
  void Finish();

 private:
  struct Verified {
    PairTask task;
    std::shared_ptr<const View> first;
    std::shared_ptr<const View> second;
    Verification result;
  };

  std::vector<Matches> MatchWaiting() const;
  void Store(Verified pair) const;

  Job& job_;
  PairMatcher* matcher_;
  std::size_t guided_pairs_;
  std::vector<Verified> waiting_;
};

}  // namespace tiepoint
