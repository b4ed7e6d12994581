// match (batches) -> verify (a thread per core) -> store
//
// Verification needs the final cameras. So the pairs that calibration samples are matched first,
// and the rest are matched while it runs.

#include <algorithm>
#include <atomic>

#include "base/fail.h"
#include "database/match_check.h"
#include "geometry/camera_model.h"
#include "pipeline/calibration_plan.h"
#include "pipeline/pair_state.h"
#include "pipeline/pair_verifier.h"
#include "pipeline/stages.h"

namespace tiepoint {
namespace {

constexpr std::size_t kLoadedBytesPerFeature = 200;  // With its point, and a mirrored copy if SURF.
constexpr std::size_t kGpuBatchPairs = 48;
constexpr std::size_t kGpuGuidedPairs = 8;
// While one thread sorts a batch's matches, the others keep the GPU busy.
constexpr int kGpuStreams = 3;

using Tasks = std::vector<PairTask*>;

// Pairs go in blocks whose images fit in memory together, so that each is loaded a few times at
// most.
void OrderInBlocks(const Job& job, std::vector<PairTask>& tasks) {
  std::map<ImageId, std::size_t> blocks;
  std::size_t bytes = 0;
  for (const auto& [id, image] : job.scene.images) {
    bytes += image.feature_count.value_or(0) * kLoadedBytesPerFeature;
    blocks[id] = bytes / (job.memory.descriptors / 3 + 1);
  }
  if (bytes <= job.memory.descriptors) return;
  std::ranges::stable_sort(tasks, {}, [&](const PairTask& task) {
    return std::pair(blocks[task.stored_pair().first], blocks[task.stored_pair().second]);
  });
}

class MatchStage {
 public:
  explicit MatchStage(Job& job)
      : job_(job), tasks_(ListPairTasks(job)), matched_(job.memory.match_queue / sizeof(Match)) {
    for (PairTask& task : tasks_) {
      task.needs_matching = job.request.command != Command::kVerify &&
                            job.request.command != Command::kImport &&
                            !HasCurrentMatches(job, task);
    }
    std::erase_if(tasks_, [](const PairTask& task) {
      return !task.needs_matching && !task.record->match_count;
    });
    if (const std::size_t mixed = std::erase_if(tasks_, [&](const PairTask& task) {
          return task.needs_matching && AreUnlike(job, task);
        })) {
      job.progress.Warning(fmt::format(
          "{} pairs are not matched: their two images have features of different types or options",
          mixed));
    }
    OrderInBlocks(job, tasks_);
    calibrations_ = PlanCalibrations(job, tasks_);
    for (const CalibrationPlan& plan : calibrations_) {
      sample_.insert(sample_.end(), plan.pairs.begin(), plan.pairs.end());
    }
  }

  void Run() {
    const Tasks unmatched = Select([](const PairTask& task) { return task.needs_matching; });
    const std::size_t due = MayNeedVerifying().size();
    if (due == 0 && calibrations_.empty()) return;
    if (LoadFeatures()) OpenMatcher(unmatched.empty() ? due : unmatched.size());
    job_.done.pairs_matched = unmatched.size();

    MatchSample();
    // Settled now, because from here on the matching threads change the tasks.
    const Tasks rest = Select([](const PairTask& task) { return task.needs_matching; });
    const Tasks at_hand = Select([](const PairTask& task) { return !task.needs_matching; });
    job_.progress.Begin(rest.empty() ? "verify" : "match", due, "pairs");
    const auto abort = [this] { matched_.Abort(); };
    std::atomic<std::size_t> next_batch = 0;
    Workers matchers(
        rest.empty() ? 0 : streams_, [&] { MatchAndEnqueue(rest, next_batch); }, abort);

    for (const CalibrationPlan& plan : calibrations_) {
      job_.ThrowIfStopped();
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

  void RequireKnownModel(ImageId id) const {
    const auto model = static_cast<std::size_t>(job_.scene.CameraOf(id).model);
    if (model < CameraModels().size()) return;
    Fail("{}: the camera of {} has COLMAP's model {}, and Tiepoint verifies only with 0 to {}",
         job_.request.database.string(), job_.scene.images.at(id).name, model,
         CameraModels().size() - 1);
  }

  // Returns whether any pair may need the matcher.
  bool LoadFeatures() {
    bool with_descriptors = false;
    for (const PairTask* task : MayNeedVerifying()) {
      for (const ImageId id : {task->first, task->second}) {
        RequireKnownModel(id);
        job_.features.LoadKeypoints(job_.writer, id);
      }
      with_descriptors = with_descriptors || task->needs_matching || MayBeGuided(job_, *task);
    }
    return with_descriptors;
  }

  void OpenMatcher(std::size_t pairs) {
    const Device device = job_.device();
    const bool gpu = device.backend != Backend::kCpu;
    // On the CPU a pair gets several threads only if there are too few pairs to go round.
    streams_ = static_cast<int>(std::min<std::size_t>(job_.threads, gpu ? kGpuStreams : pairs));
    batch_pairs_ = device.backend == Backend::kCuda ? kGpuBatchPairs : 1;
    const PairMatcher::Sources sources{
        [this, device](bool on_cpu) {
          return MakeMatcher(job_.settings.match, on_cpu ? Device{} : device,
                             job_.threads / streams_);
        },
        [this](ImageId id) {
          return job_.features.TakeDescriptors(job_.writer, id, job_.scene.images.at(id).name);
        },
        [this](ImageId id) { return UndistortedPoints(job_.features.ViewOf(job_.scene, id)); }};
    matcher_ = job_.timeline.Time("match", [&] {
      return std::make_unique<PairMatcher>(
          sources, job_.memory.descriptors / kLoadedBytesPerFeature, job_.progress);
    });
  }

  std::span<PairTask* const> MatchBatch(const Tasks& tasks, std::size_t batch) {
    const std::size_t begin = std::min(batch * batch_pairs_, tasks.size());
    const auto chosen =
        std::span(tasks).subspan(begin, std::min(batch_pairs_, tasks.size() - begin));
    job_.timeline.Time("match", [&] {
      job_.ThrowIfStopped();
      std::vector<PairToMatch> jobs;
      jobs.reserve(chosen.size());
      for (const PairTask* task : chosen) jobs.push_back({task->first, task->second});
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
    job_.progress.Begin("match", unmatched.size(), "pairs");
    ParallelFor(DivideRoundingUp(unmatched.size(), batch_pairs_), streams_, [&](std::size_t batch) {
      // These wait for the calibration, and on a CPU that is too long to leave them unsaved.
      for (PairTask* task : MatchBatch(unmatched, batch)) {
        job_.writer.Post(TakeRawMatches(job_, *task), task->matches.size() * sizeof(Match),
                         "match");
        job_.progress.Step();
      }
    });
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
    PairVerifier verifier(job_, matcher_.get(), std::min(batch_pairs_, kGpuGuidedPairs));
    while (const auto task = job_.timeline.Wait("verify", [&] { return matched_.Pop(); })) {
      verifier.Take(std::move(**task));
    }
    verifier.Finish();
  }

  Job& job_;
  std::vector<PairTask> tasks_;
  std::vector<CalibrationPlan> calibrations_;  // By camera.
  Tasks sample_;
  std::unique_ptr<PairMatcher> matcher_;
  int streams_ = 1;
  std::size_t batch_pairs_ = 1;
  BoundedQueue<PairTask*> matched_;
};

}  // namespace

void MatchAndVerify(Job& job) { MatchStage(job).Run(); }

}  // namespace tiepoint
