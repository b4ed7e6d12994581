// match (batches) -> verify (a thread per core) -> store
//
// Verification needs the final cameras. So the pairs that calibration samples are matched first,
// and the rest are matched while it runs.

#include <algorithm>
#include <atomic>

#include "database/match_check.h"
#include "pipeline/calibration_plan.h"
#include "pipeline/pair_verifier.h"
#include "pipeline/stages.h"

namespace tiepoint {
namespace {

constexpr std::size_t kQueuedMatches = std::size_t{1} << 24;
constexpr std::size_t kGpuBatchPairs = 48;
constexpr std::size_t kGpuGuidedPairs = 8;
// While one thread sorts a batch's matches, the others keep the GPU busy.
constexpr int kGpuStreams = 3;

using Tasks = std::vector<PairTask*>;

// Another program's results have no provenance, and stand.
bool HasCurrentMatches(const Job& job, const PairTask& task) {
  const PairRecord& record = *task.record;
  if (!record.matched) return record.match_count || (record.inlier_count && !record.verified);
  return record.match_count && record.matched->inputs == task.features &&
         job.recipes.matching.Accepts(record.matched->recipe);
}

bool HasCurrentGeometry(const Job& job, const PairTask& task) {
  const PairRecord& record = *task.record;
  if (task.needs_matching || !record.inlier_count) return false;
  return !record.verified || (job.request.command != Command::kVerify &&
                              record.verified->inputs == VerificationInputs(job.scene, task) &&
                              job.recipes.verification.Accepts(record.verified->recipe));
}

// Imported features may be of another type. And those made with earlier options, whose photos were
// not there to be read again, may not be comparable with today's.
bool AreUnlike(const Job& job, const PairTask& task) {
  const auto kind_of = [&](ImageId id) {
    const ImageRecord& image = job.scene.images.at(id);
    return std::pair(image.feature_type, image.origin && !image.origin->imported() &&
                                             !job.recipes.extraction.Accepts(image.origin->recipe));
  };
  return task.needs_matching && kind_of(task.first) != kind_of(task.second);
}

class MatchStage {
 public:
  explicit MatchStage(Job& job) : job_(job), tasks_(ListPairTasks(job)) {
    for (PairTask& task : tasks_) {
      task.needs_matching = job.request.command != Command::kVerify &&
                            job.request.command != Command::kImport &&
                            !HasCurrentMatches(job, task);
    }
    std::erase_if(tasks_, [](const PairTask& task) {
      return !task.needs_matching && !task.record->match_count;
    });
    if (const std::size_t mixed =
            std::erase_if(tasks_, [&](const PairTask& task) { return AreUnlike(job, task); })) {
      job.progress.Warning(fmt::format(
          "{} pairs are not matched: their two images have features of different types or options",
          mixed));
    }
    calibrations_ = PlanCalibrations(job, tasks_);
    for (const CalibrationPlan& plan : calibrations_) {
      sample_.insert(sample_.end(), plan.pairs.begin(), plan.pairs.end());
    }
  }

  void Run() {
    const Tasks unmatched = Select([](const PairTask& task) { return task.needs_matching; });
    const std::size_t due = MayNeedVerifying().size();
    if (due == 0) return;
    if (LoadFeatures()) OpenMatcher(unmatched.empty() ? due : unmatched.size());
    job_.done.pairs_matched = unmatched.size();
    job_.progress.Begin(unmatched.empty() ? "verify" : "match", due, "pairs");

    MatchSample();
    // Settled now, because from here on the matching threads change the tasks.
    const Tasks rest =
        Select([](const PairTask& task) { return task.needs_matching && !task.has_matches; });
    const Tasks at_hand =
        Select([](const PairTask& task) { return !task.needs_matching || task.has_matches; });
    const auto abort = [this] { matched_.Abort(); };
    std::atomic<std::size_t> next_batch = 0;
    Workers matchers(
        rest.empty() ? 0 : streams_, [&] { MatchAndEnqueue(rest, next_batch); }, abort);

    for (const CalibrationPlan& plan : calibrations_) {
      job_.timeline.Time("calibrate", [&] { CalibrateAndStore(job_, plan); });
    }
    Workers verifiers(job_.threads, [this] { Verify(); }, abort);
    const std::size_t enqueued = EnqueueOutdated(at_hand);
    job_.done.pairs_checked = rest.size() + enqueued;
    for (std::size_t spared = job_.done.pairs_checked; spared < due; ++spared) job_.progress.Step();
    matchers.Join();
    matched_.Close();
    verifiers.Join();
  }

 private:
  template <class Test>
  Tasks Select(const Test& test) {
    Tasks selected;
    for (PairTask& task : tasks_) {
      if (test(task)) selected.push_back(&task);
    }
    return selected;
  }

  // Until calibration has run, it is not known whether a camera will change.
  Tasks MayNeedVerifying() {
    const auto may_change = [&](ImageId id) {
      return std::ranges::binary_search(calibrations_, job_.scene.images.at(id).camera, {},
                                        &CalibrationPlan::camera);
    };
    return Select([&](const PairTask& task) {
      return !HasCurrentGeometry(job_, task) || may_change(task.first) || may_change(task.second);
    });
  }

  // Returns whether any pair may need the matcher.
  bool LoadFeatures() {
    bool with_descriptors = false;
    for (const PairTask* task : MayNeedVerifying()) {
      for (const ImageId id : {task->first, task->second})
        job_.features.LoadKeypoints(job_.writer, id);
      if (!task->needs_matching && !MayBeGuided(job_, *task)) continue;
      with_descriptors = true;
      for (const ImageId id : {task->first, task->second}) {
        job_.features.LoadDescriptors(job_.writer, id, job_.scene.images.at(id).name);
      }
    }
    return with_descriptors;
  }

  void OpenMatcher(std::size_t pairs) {
    const Device device = job_.device();
    const bool gpu = device.backend != Backend::kCpu;
    // On the CPU a pair gets several threads only if there are too few pairs to go round.
    streams_ = static_cast<int>(std::min<std::size_t>(job_.threads, gpu ? kGpuStreams : pairs));
    batch_pairs_ = device.backend == Backend::kCuda ? kGpuBatchPairs : 1;
    matcher_ = job_.timeline.Time(
        "match", [&] { return MakeMatcher(job_.settings.match, device, job_.threads / streams_); });
    sets_ = std::make_unique<DeviceFeatures>(*matcher_, job_.features);
  }

  std::span<PairTask* const> MatchBatch(const Tasks& tasks, std::size_t batch) {
    const std::size_t begin = std::min(batch * batch_pairs_, tasks.size());
    const auto chosen =
        std::span(tasks).subspan(begin, std::min(batch_pairs_, tasks.size() - begin));
    job_.timeline.Time("match", [&] {
      std::vector<MatchJob> jobs;
      jobs.reserve(chosen.size());
      for (const PairTask* task : chosen)
        jobs.push_back({sets_->Of(task->first), sets_->Of(task->second)});
      std::vector<Matches> matches = matcher_->Match(jobs);
      for (std::size_t i = 0; i < chosen.size(); ++i) {
        chosen[i]->matches = std::move(matches[i]);
        chosen[i]->has_matches = true;
      }
    });
    return chosen;
  }

  void MatchSample() {
    Tasks unmatched;
    for (PairTask* task : sample_)
      task->needs_matching ? unmatched.push_back(task) : ReadStoredMatches(*task);
    ParallelFor(DivideRoundingUp(unmatched.size(), batch_pairs_), streams_,
                [&](std::size_t batch) { MatchBatch(unmatched, batch); });
  }

  void MatchAndEnqueue(const Tasks& tasks, std::atomic<std::size_t>& next_batch) {
    for (std::size_t batch = next_batch++; batch * batch_pairs_ < tasks.size();
         batch = next_batch++) {
      for (PairTask* task : MatchBatch(tasks, batch)) {
        if (!job_.timeline.Wait("match", [&] { return Enqueue(*task); })) return;
      }
    }
  }

  std::size_t EnqueueOutdated(const Tasks& tasks) {
    std::size_t count = 0;
    for (PairTask* task : tasks) {
      if (HasCurrentGeometry(job_, *task)) continue;
      if (!task->has_matches) ReadStoredMatches(*task);
      if (!Enqueue(*task)) break;
      ++count;
    }
    return count;
  }

  void ReadStoredMatches(PairTask& task) {
    const auto image = [&](ImageId id) {
      return MatchedImage{job_.scene.images.at(id).name, job_.features.at(id).keypoints.size()};
    };
    job_.writer.Call([&](Connection& db) {
      task.matches = task.Reordered(ReadMatches(db, task.stored_pair()));
      RequireMatchedKeypoints(db, task.matches, image(task.first), image(task.second));
    });
    task.has_matches = true;
  }

  bool Enqueue(PairTask& task) { return matched_.Push(&task, 16 + task.matches.size()); }

  void Verify() {
    PairVerifier verifier(job_, sets_.get(), std::min(batch_pairs_, kGpuGuidedPairs));
    while (const auto task = job_.timeline.Wait("verify", [&] { return matched_.Pop(); })) {
      verifier.Take(std::move(**task));
    }
    verifier.Finish();
  }

  Job& job_;
  std::vector<PairTask> tasks_;
  std::vector<CalibrationPlan> calibrations_;  // By camera.
  Tasks sample_;
  std::unique_ptr<Matcher> matcher_;
  std::unique_ptr<DeviceFeatures> sets_;
  int streams_ = 1;
  std::size_t batch_pairs_ = 1;
  BoundedQueue<PairTask*> matched_{kQueuedMatches};
};

}  // namespace

void MatchAndVerify(Job& job) { MatchStage(job).Run(); }

}  // namespace tiepoint
