#include "pipeline/commands/pair_steps.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "pipeline/commands/stage_inputs.h"
#include "pipeline/pairs/background_stage.h"
#include "pipeline/pairs/listed_pairs.h"
#include "pipeline/pairs/pair_review.h"
#include "pipeline/pairs/publish_stage.h"
#include "pipeline/pairs/second_look_stage.h"
#include "pipeline/pairs/view_graph_stage.h"
#include "pipeline/request/resolve_options.h"

namespace tiepoint {
namespace {

std::vector<PairTask> FeasiblePairTasksOf(Job& job, const PairStageOptions& options,
                                          std::span<const ImagePair> pairs) {
  return TasksWithObtainableMatches(job.store.catalog(), job.recipes,
                                    ListPairTasks(job.store, options, pairs));
}

std::vector<CalibrationInputs> CalibrationsFor(const Job& job, const PairStageOptions& options,
                                               std::span<const PairTask> tasks) {
  return PlanCalibrations(job.store.catalog(), tasks, options, CalibrationPolicyOf(job));
}

PairPlan StartPairPlan(Job& job, const std::optional<ImageList>& list) {
  return job.RunAndCommitOnError([&] {
    std::vector<ImagePair> listed;
    if (list) listed = ResolvePairList(*list, job.store);
    std::ranges::copy(KeptPairsToPlan(job.store.catalog()), std::back_inserter(listed));
    std::ranges::sort(listed);
    // The rule is stored only now, or an error in the list could leave a rule that plans nothing.
    job.store.DeferUntilNextChange(
        [&] { job.store.PutOptions({{"pairs", job.settings.pairing.pairs}}); });
    return PairPlan(PairPlanInputsOf(job, std::move(listed)), job.store, job.runtime);
  });
}

// `round_tasks` are the tasks of the plan's present round, which often has every pair.
void AnnouncePlanIfPairsAreUnmatched(Job& job, const PairPlan& plan,
                                     const PairStageOptions& options,
                                     const std::vector<PairTask>& round_tasks) {
  const auto count_unmatched = [](const std::vector<PairTask>& tasks) {
    return std::ranges::count_if(tasks, &PairTask::NeedsMatching);
  };
  const std::size_t unmatched = plan.round().size() == job.store.catalog().pairs.size()
                                    ? count_unmatched(round_tasks)
                                    : count_unmatched(TasksOfAllPairs(job, options));
  if (unmatched == 0) return;
  job.runtime.progress().Notice(
      fmt::format("pairing {} images ({}): {} pair(s) to match{}", plan.image_count(),
                  fmt::join(plan.rules().Names(), ", "), unmatched,
                  plan.rules().needs().follow_up_rounds ? " and more in later rounds" : ""));
}

// Returns true if the tasks must be listed again.
bool UpdateStillBackgrounds(Job& job, const PairStageOptions& options,
                            std::span<const PairTask> tasks, PairScheduler& scheduler) {
  const bool has_outdated_tasks = FindStillBackgrounds(
      {.is_enabled = job.settings.still_background, .options = options, .tasks = tasks},
      [&](std::vector<PairTask> sample) { scheduler.MatchOnly(std::move(sample)); }, job.store,
      job.runtime);
  AnnounceStillBackgrounds(job.store.catalog(), job.progress);
  return has_outdated_tasks;
}

// Tells the user of the plan and finds the still backgrounds. Returns the tasks of the plan's first
// round with the calibrations that they call for.
std::pair<std::vector<PairTask>, std::vector<CalibrationInputs>> PrepareFirstRound(
    Job& job, const PairPlan& plan, const PairStageOptions& options, PairScheduler& scheduler) {
  std::vector<PairTask> tasks = FeasiblePairTasksOf(job, options, plan.round());
  AnnouncePlanIfPairsAreUnmatched(job, plan, options, tasks);
  if (UpdateStillBackgrounds(job, options, tasks, scheduler))
    tasks = FeasiblePairTasksOf(job, options, plan.round());
  std::vector<CalibrationInputs> calibrations = CalibrationsFor(job, options, tasks);
  return {std::move(tasks), std::move(calibrations)};
}

}  // namespace

std::vector<PairTask> TasksOfAllPairs(Job& job, const PairStageOptions& options) {
  return TasksWithObtainableMatches(job.store.catalog(), job.recipes,
                                    ListAllPairTasks(job.store, options));
}

void AddPairCountsToJob(Job& job, const PairScheduler& scheduler) {
  job.done.pairs_matched += scheduler.pairs_matched();
  job.done.pairs_checked += scheduler.pairs_checked();
}

void PlanAndMatchPairs(Job& job, const std::optional<ImageList>& list) {
  job.runtime.ReturnFreedMemory();
  const PairStageOptions options = PairStageOptionsOf(job);
  PairPlan plan = StartPairPlan(job, list);
  PairScheduler scheduler(options, job.store, job.runtime);
  auto [tasks, calibrations] = PrepareFirstRound(job, plan, options, scheduler);
  scheduler.Run(std::move(tasks), calibrations);
  while (plan.PlanNextRound()) scheduler.Run(FeasiblePairTasksOf(job, options, plan.round()));
  TakeSecondLooks(options, scheduler, job.store);
  job.done.pairs_pruned += plan.removed_pairs();
  AddPairCountsToJob(job, scheduler);
}

void PlanPairsForShards(Job& job, const std::optional<ImageList>& list) {
  const PairStageOptions options = PairStageOptionsOf(job);
  PairPlan plan = StartPairPlan(job, list);
  PairScheduler scheduler(options, job.store, job.runtime);
  auto [tasks, calibrations] = PrepareFirstRound(job, plan, options, scheduler);
  scheduler.Calibrate(std::move(tasks), calibrations);
  while (CountUnfinishedPairTasks(FeasiblePairTasksOf(job, options, plan.round())) == 0) {
    if (!plan.PlanNextRound()) break;
  }
  job.done.pairs_pruned += plan.removed_pairs();
  job.done.pairs_pending = CountUnfinishedPairTasks(TasksOfAllPairs(job, options));
  if (job.done.pairs_pending == 0) TakeSecondLooks(options, scheduler, job.store);
  AddPairCountsToJob(job, scheduler);
}

void VerifyStoredMatches(Job& job) {
  const PairStageOptions options = PairStageOptionsOf(job);
  std::vector<PairTask> tasks = TasksOfAllPairs(job, options);
  PairScheduler scheduler(options, job.store, job.runtime);
  if (UpdateStillBackgrounds(job, options, tasks, scheduler)) tasks = TasksOfAllPairs(job, options);
  const std::vector<CalibrationInputs> calibrations = CalibrationsFor(job, options, tasks);
  scheduler.Run(std::move(tasks), calibrations);
  TakeSecondLooks(options, scheduler, job.store);
  AddPairCountsToJob(job, scheduler);
}

void CheckViewGraphAndPublishPairs(Job& job, PairWork pair_work) {
  job.runtime.ReturnFreedMemory();
  Store& store = job.store;
  StageTimeline& timeline = job.runtime.timeline();
  const std::set<ImagePair> stale = store.PairsWithStaleGeometry();
  const std::size_t changed_exclusions = MarkExcludedPairs(store);
  ViewGraphResult checked;
  if (pair_work == PairWork::kFinished) {
    checked = timeline.Time("view_graph", [&] {
      ViewGraphInputs inputs(store, stale, job.settings.view_graph, job.settings.verify);
      if (job.settings.poses.are_refined) inputs.known_pose_use = KnownPoseUse::kRefined;
      return CheckViewGraph(inputs, store, job.runtime);
    });
    WarnOfUnverifiedKeptPairs(store.catalog(), job.progress);
  }
  job.done.view_graph_verdicts_changed = changed_exclusions + checked.changed_verdicts;
  UnpublishStaleAndContradictedPairs(stale, store, job.progress);
  const PublishInputs inputs(store, stale, job.settings.tie_points);
  // `extract` takes no --tie-points, so it must not be the first to select from a database's
  // inliers.
  if (pair_work == PairWork::kUnfinished && inputs.AreAllInliersPublished(store.catalog())) return;
  job.done.pairs_published =
      job.RunAndCommitOnError([&] { return PublishPairs(inputs, store, job.runtime); });
  if (checked.contradiction_of_poses.empty()) return;
  store.Commit();
  Fail("{}: {}; the matches are stored, so correct the poses or give --reset poses",
       job.known_poses.title(), checked.contradiction_of_poses);
}

void ReportAndCheckForeignPairs(Job& job) {
  const std::size_t count = CountForeignPairs(job.store.catalog());
  if (count == 0) return;
  job.progress.Notice(fmt::format("{} pair(s) keep what another program wrote or changed{}", count,
                                  job.request.force ? "" : "; --force redoes them"));
  job.RunAndCommitOnError([&] { RequireUndamagedForeignGeometry(job.store); });
}

void CheckPlannedPairsAtJobEnd(Job& job) {
  job.RunAndCommitOnError(
      [&] { RequireCompatibleDescriptorsInPairs(job.store, PairStageOptionsOf(job)); });
  ReportAndCheckForeignPairs(job);
  if (job.settings.pairing.pairs != kListPairingModeName) return;
  if (GivesPairsWithoutPairingRule(job.request) || job.request.options.contains("pairs"))
    job.store.MarkImagesAsOlderThanPairList();
  job.RunAndCommitOnError([&] { RequireNewImagesPaired(job.store, job.progress); });
}

}  // namespace tiepoint
