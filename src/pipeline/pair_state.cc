#include "pipeline/pair_state.h"

#include "database/match_check.h"
#include "pipeline/pair_verifier.h"

namespace tiepoint {
namespace {

void RequireSoundGeometry(Job& job, const std::vector<ImagePair>& pairs) {
  const auto image = [&](ImageId id) {
    const ImageRecord& record = job.scene.images.at(id);
    return MatchedImage{record.name, static_cast<std::size_t>(record.feature_count.value_or(0))};
  };
  for (const ImagePair pair : pairs) {
    job.writer.Call([&](Connection& db) {
      RequireMatchedKeypoints(db, ReadGeometry(db, pair).inliers, image(pair.first),
                              image(pair.second));
    });
  }
}

}  // namespace

bool HasCurrentMatches(const Job& job, const PairTask& task) {
  const PairRecord& record = *task.record;
  if (record.IsForeign() && !job.RedoesForeignWork()) return true;
  return record.matched && record.match_count && record.matched->inputs == task.features &&
         job.recipes.matching.Accepts(record.matched->recipe);
}

bool HasCurrentGeometry(const Job& job, const PairTask& task) {
  const PairRecord& record = *task.record;
  if (task.needs_matching || !record.inlier_count) return false;
  if (!record.verified) return !job.RedoesForeignWork();
  return job.request.command != Command::kVerify &&
         record.verified->inputs == VerificationInputs(job.scene, task) &&
         job.recipes.verification.Accepts(record.verified->recipe);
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

void ReviewPairs(Job& job) {
  std::vector<ImagePair> with_foreign_inliers;
  std::size_t foreign = 0;
  std::size_t outdated = 0;
  for (PairTask& task : ListPairTasks(job)) {
    const PairRecord& record = *task.record;
    if (record.HasForeignGeometry() && record.inlier_count > 0)
      with_foreign_inliers.push_back(task.stored_pair());
    foreign += record.IsForeign() ? 1 : 0;
    task.needs_matching = !HasCurrentMatches(job, task);
    outdated += HasCurrentGeometry(job, task) ? 0 : 1;
  }
  const Command command = job.request.command;
  if (command == Command::kExtract && outdated > 0) {
    job.progress.Warning(
        fmt::format("{} pair(s) are out of date until the next `match` or `run`", outdated));
  }
  if (command == Command::kExtract || command == Command::kImport || foreign == 0) return;
  job.progress.Notice(fmt::format(
      "{} pair(s) keep what another program wrote or changed; --force redoes them", foreign));
  RequireSoundGeometry(job, with_foreign_inliers);
}

}  // namespace tiepoint
