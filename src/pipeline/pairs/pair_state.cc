#include "pipeline/pairs/pair_state.h"

#include <fmt/format.h>

#include <algorithm>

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

// Imported features may be of another type. And those made with earlier options, whose photos were
// not there to be read again, may not be comparable with today's.
bool AreUnlike(const Job& job, const PairTask& task) {
  const ImageRecord& first = job.scene.images.at(task.first);
  const ImageRecord& second = job.scene.images.at(task.second);
  const auto is_outdated = [&](const ImageRecord& image) {
    return image.origin && !image.HasForeignFeatures() &&
           !job.recipes.extraction.Accepts(image.origin->recipe);
  };
  return (first.feature_type && second.feature_type && first.feature_type != second.feature_type) ||
         is_outdated(first) != is_outdated(second);
}

}  // namespace

Hash VerificationInputs(const Scene& scene, const PairTask& task) {
  // A new name can turn a pair of identical photos round.
  return HashOf(task.features, task.identical && task.first < task.second,
                HashOfCamera(scene.CameraOf(task.first)),
                HashOfCamera(scene.CameraOf(task.second)));
}

bool HasCurrentMatches(const Job& job, const PairTask& task) {
  const PairRecord& record = *task.record;
  if (record.IsForeign() && !job.RedoesForeignPairs()) return true;
  return record.matched && record.match_count && record.matched->inputs == task.features &&
         job.recipes.matching.Accepts(record.matched->recipe);
}

bool HasCurrentGeometry(const Job& job, const PairTask& task) {
  const PairRecord& record = *task.record;
  if (task.needs_matching || !record.inlier_count) return false;
  if (!record.verified) return !job.RedoesForeignPairs();
  return job.request.command != Command::kVerify &&
         record.verified->inputs == VerificationInputs(job.scene, task) &&
         job.recipes.verification.Accepts(record.verified->recipe);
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
    job.progress.Warning(fmt::format(
        "{} pairs are not matched: their two images have features of different types or options",
        unlike));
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
