#pragma once

// The runs of stages that take a job from images to published pairs.

#include "base/name_list.h"
#include "pipeline/commands/job.h"
#include "pipeline/pairs/pair_scheduler.h"

namespace tiepoint {

// Returns a task for each pair in the database whose raw matches are stored or can be computed.
std::vector<PairTask> TasksOfAllPairs(Job& job, const PairStageOptions& options);

// Adds the numbers of pairs that the scheduler matched and checked to the job's summary.
void AddPairCountsToJob(Job& job, const PairScheduler& scheduler);

// Plans pairs by the rule and the `list`, and takes each round through matching, calibration,
// verification and guided matching.
void PlanAndMatchPairs(Job& job, const std::optional<ImageList>& list);

// Plans pairs and calibrates the cameras, and leaves the other work on pairs to shards. It plans as
// far as the first round that has unfinished pairs.
void PlanPairsForShards(Job& job, const std::optional<ImageList>& list);

// Takes the pairs that have raw matches through calibration, verification and guided matching.
void VerifyStoredMatches(Job& job);

// Says whether a job has done all the work on its pairs. Only then does the view graph judge them.
enum class PairWork : std::uint8_t { kFinished, kUnfinished };

// Brings COLMAP's table of two-view geometry up to date. Every command that writes ends with this.
void CheckViewGraphAndPublishPairs(Job& job, PairWork pair_work);

// Tells the user of the pairs that keep another program's work, and checks those.
void ReportAndCheckForeignPairs(Job& job);

// Does what ReportAndCheckForeignPairs() does, and also throws if the plan has pairs that cannot be
// matched or misses new images.
void CheckPlannedPairsAtJobEnd(Job& job);

}  // namespace tiepoint
