#include "pipeline/pairs/pair_state.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.h"

namespace tiepoint {
namespace {

void RequireSoundGeometry(Job& job, const std::vector<ImagePair>& pairs) {
  for (const ImagePair pair : pairs) {
    job.reader.Call([&](Connection& db) {
      RequireMatchedKeypoints(db, ReadGeometry(db, pair).inliers,
                              job.scene.MatchedImageOf(pair.first),
                              job.scene.MatchedImageOf(pair.second));
    });
  }
}

bool MayMatch(const Job& job) {
  const Command command = job.request.command;
  return command == Command::kRun || command == Command::kMatch || command == Command::kMerge;
}

// Imported features may be of another type. So may those of a job that changed the type or the
// normalisation, and was interrupted.
bool AreUnlike(const Job& job, const PairTask& task) {
  const ImageRecord& first = job.scene.images.at(task.first);
  const ImageRecord& second = job.scene.images.at(task.second);
  return (first.feature_type && second.feature_type && first.feature_type != second.feature_type) ||
         (first.origin && second.origin &&
          !job.recipes.AreComparable(first.origin->recipe, second.origin->recipe));
}

}  // namespace

bool HasCurrentMatches(const Job& job, const PairTask& task) {
  const PairRecord& record = *task.record;
  if (record.IsForeign() && !job.RedoesForeignPairs()) return true;
  return record.matched && record.match_count && record.matched->inputs == task.features &&
         record.matched->recipe == job.recipes.matching;
}

bool HasCurrentGeometry(const Job& job, const PairTask& task) {
  const PairRecord& record = *task.record;
  if (task.needs_matching || !record.inlier_count) return false;
  if (!record.verified) return !job.RedoesForeignPairs();
  return job.request.command != Command::kVerify &&
         record.verified->inputs == VerificationInputs(job.scene, task) &&
         record.verified->recipe == job.recipes.verification;
}

std::vector<PairTask> WorkableTasks(const Job& job, std::vector<PairTask> tasks) {
  for (PairTask& task : tasks) task.needs_matching = MayMatch(job) && !HasCurrentMatches(job, task);
  std::erase_if(tasks, [&](const PairTask& task) {
    return task.needs_matching ? AreUnlike(job, task) : !task.record->match_count;
  });
  return tasks;
}

std::size_t CountDue(const Job& job, std::vector<PairTask> tasks) {
  return std::ranges::count_if(WorkableTasks(job, std::move(tasks)), [&](const PairTask& task) {
    return !HasCurrentGeometry(job, task);
  });
}

void ReviewPairs(Job& job) {
  std::vector<ImagePair> with_foreign_inliers;
  std::size_t foreign = 0;
  std::size_t outdated = 0;
  std::size_t unlike = 0;
  for (PairTask& task : ListPairTasks(job)) {
    const PairRecord& record = *task.record;
    if (record.HasForeignGeometry() && record.inlier_count > 0)
      with_foreign_inliers.push_back(task.stored_pair());
    foreign += record.IsForeign() ? 1 : 0;
    task.needs_matching = !HasCurrentMatches(job, task);
    outdated += HasCurrentGeometry(job, task) ? 0 : 1;
    unlike += task.needs_matching && AreUnlike(job, task) ? 1 : 0;
  }
  if (unlike > 0 && MayMatch(job)) {
    Fail(
        "{}: {} pair(s) cannot be matched, because their two images have descriptors of different "
        "types or normalisations; `run` gives all one kind, with --force for another program's",
        job.request.database.string(), unlike);
  }
  const Command command = job.request.command;
  if (command == Command::kExtract && outdated > 0) {
    job.progress.Warning(
        fmt::format("{} pair(s) are out of date until the next `match` or `run`", outdated));
  }
  if (command == Command::kExtract || command == Command::kImport || foreign == 0) return;
  job.progress.Notice(fmt::format("{} pair(s) keep what another program wrote or changed{}",
                                  foreign, job.request.force ? "" : "; --force redoes them"));
  RequireSoundGeometry(job, with_foreign_inliers);
}

}  // namespace tiepoint
