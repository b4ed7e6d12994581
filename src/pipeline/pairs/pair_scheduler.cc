// Matching threads hand batches of pairs to the devices, and put the results into a bounded queue.
// A thread on each core takes pairs from there through verification and guided matching.
//
// Verification needs the final cameras. So the pairs that calibration samples are matched first,
// and the rest are matched while it runs.

#include "pipeline/pairs/pair_scheduler.h"

#include <algorithm>
#include <atomic>

#include "base/fail.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/pairs/calibration_stage.h"
#include "pipeline/pairs/match_stage.h"
#include "pipeline/pairs/pair_worker.h"
#include "pipeline/pairs/task_order.h"

namespace tiepoint {
namespace {

// A verifying thread waits while the GPU searches its guided batch, so those batches are small.
constexpr std::size_t kMaxPairsPerGuidedMatchingBatch = 8;
// The queue's capacity is counted in matches, and a task itself counts for this many.
constexpr std::size_t kQueuedTaskOverheadInMatches = 16;

void RequireKnownCameraModel(const Store& store, ImageId id) {
  const CameraModel model = store.catalog().CameraOf(id).model;
  if (IsSupportedCameraModel(model)) return;
  Fail("{}: the camera of {} has COLMAP's model {}, and Tiepoint verifies only with 0 to {}",
       store.name(), store.catalog().images.at(id).name, Name(model), CameraModels().size() - 1);
}

}  // namespace

// The threads' shared state while they work on one list of tasks.
class PairScheduler::Round {
 public:
  Round(PairScheduler& scheduler, std::vector<PairTask> tasks,
        std::span<const CalibrationInputs> calibrations)
      : scheduler_(scheduler),
        options_(scheduler.options_),
        store_(scheduler.store_),
        runtime_(scheduler.runtime_),
        matchers_(scheduler.matchers_),
        tasks_(std::move(tasks)),
        calibrations_(calibrations),
        verification_queue_(runtime_.memory().match_queue_bytes / sizeof(Match)) {}

  void OnlyCalibrate() {
    FindCalibrationSampleTasks();
    if (!calibration_sample_.empty()) OpenMatchers();
    MatchCalibrationSample();
    CalibrateCameras();
  }

  void OnlyMatch() {
    OpenMatchers();
    MatchAndStore(TasksThatMayNeedWork());
  }

  void Run() {
    if (std::ranges::any_of(tasks_, &PairTask::StartsWithSearch)) OpenMatchers();
    if (store_.catalog().images.size() > matchers_.cache_capacity_images())
      OrderTasksByImageBlocks(tasks_, matchers_.cache_capacity_images() / 3 + 1);
    const Tasks candidates = TasksThatMayNeedWork();
    if (candidates.empty() && calibrations_.empty()) return;
    PrepareToVerify(candidates);
    FindCalibrationSampleTasks();
    MatchCalibrationSample();

    // The two lists are made now, because from here on other threads change the tasks.
    Tasks unmatched;
    Tasks matched;
    std::ranges::partition_copy(candidates, std::back_inserter(unmatched),
                                std::back_inserter(matched), &PairTask::StartsWithSearch);
    // A second look follows a first, and is not counted again.
    const std::size_t first_looks = std::ranges::count_if(unmatched, &PairTask::NeedsMatching);
    runtime_.progress().Begin(unmatched.empty() ? "verify" : "match", candidates.size(), "pairs");
    const auto abort = [this] { verification_queue_.Abort(); };
    std::atomic<std::size_t> next_batch = 0;
    WorkerThreads matching(
        unmatched.empty() ? 0 : matchers_.feeding_threads(),
        [&] { MatchAndEnqueue(unmatched, next_batch); }, abort);
    CalibrateCameras();
    WorkerThreads verifying(runtime_.threads(), [this] { VerifyQueuedPairs(); }, abort);
    scheduler_.pairs_matched_ += first_looks;
    scheduler_.pairs_checked_ += first_looks + EnqueueUnfinishedForVerification(matched);
    matching.Join();
    verification_queue_.Close();
    verifying.Join();
  }

 private:
  using Tasks = std::vector<PairTask*>;

  // Returns the unfinished tasks, and those with a camera that calibration may change.
  Tasks TasksThatMayNeedWork() {
    const auto may_change = [&](ImageId id) {
      return std::ranges::binary_search(calibrations_, store_.catalog().images.at(id).camera, {},
                                        &CalibrationInputs::camera);
    };
    Tasks candidates;
    for (PairTask& task : tasks_) {
      if (task.first_stage != PairStage::kDone || may_change(task.pair.first) ||
          may_change(task.pair.second)) {
        candidates.push_back(&task);
      }
    }
    return candidates;
  }

  // Checks the cameras before any work is done, and starts the matchers if guided matching may run.
  void PrepareToVerify(const Tasks& candidates) {
    for (const PairTask* task : candidates) {
      RequireKnownCameraModel(store_, task->pair.first);
      RequireKnownCameraModel(store_, task->pair.second);
    }
    const auto is_guidable = [&](const PairTask* task) {
      return FeaturesAllowGuidedMatching(store_.catalog(), task->pair);
    };
    if (options_.guided && std::ranges::any_of(candidates, is_guidable)) OpenMatchers();
  }

  void OpenMatchers() {
    if (std::exchange(has_opened_matchers_, true)) return;
    const std::size_t unmatched = std::ranges::count_if(tasks_, &PairTask::NeedsMatching);
    matchers_.Open(unmatched > 0 ? unmatched : tasks_.size());
  }

  // Finds the task of each pair that a calibration samples.
  void FindCalibrationSampleTasks() {
    for (const CalibrationInputs& calibration : calibrations_) {
      for (const ContentOrderedPair& pair : calibration.AllPairs())
        calibration_sample_[pair.InStoredOrder()] = nullptr;
    }
    for (PairTask& task : tasks_) {
      const auto sampled = calibration_sample_.find(task.pair.InStoredOrder());
      if (sampled != calibration_sample_.end()) sampled->second = &task;
    }
  }

  // Gives the sampled tasks their raw matches. New ones are stored at once, because calibration
  // on a CPU takes too long to leave them unsaved.
  void MatchCalibrationSample() {
    Tasks unmatched;
    for (const auto& [pair, task] : calibration_sample_) {
      if (task->NeedsMatching()) {
        unmatched.push_back(task);
      } else {
        task->matches = store_.MatchesOf(task->pair.first, task->pair.second);
      }
    }
    MatchAndStore(unmatched);
  }

  void MatchAndStore(const Tasks& unmatched) {
    runtime_.progress().Begin("match", unmatched.size(), "pairs");
    scheduler_.pairs_matched_ += unmatched.size();
    ParallelFor(BatchCount(unmatched), matchers_.feeding_threads(), [&](std::size_t batch) {
      for (PairTask* task : MatchBatch(unmatched, batch)) {
        store_.PutMatches(task->pair.first, task->pair.second,
                          task->MatchesToStore(options_.recipes));
        task->first_stage = PairStage::kVerify;
        runtime_.progress().Step();
      }
    });
  }

  void CalibrateCameras() {
    const auto matches_of = [this](const ContentOrderedPair& pair) -> const Matches& {
      return calibration_sample_.at(pair.InStoredOrder())->matches;
    };
    for (const CalibrationInputs& inputs : calibrations_) {
      runtime_.ThrowIfStopped();
      runtime_.timeline().Time("calibrate", [&] {
        store_.PutCamera(inputs.camera, CalibrateCamera(inputs, matches_of, store_, runtime_));
      });
    }
  }

  std::size_t BatchCount(const Tasks& tasks) const {
    return DivideRoundingUp(tasks.size(), matchers_.pairs_per_batch());
  }

  // Matches the batch with this index, and returns its tasks.
  std::span<PairTask* const> MatchBatch(const Tasks& tasks, std::size_t index) {
    const std::size_t begin = index * matchers_.pairs_per_batch();
    const auto batch = std::span(tasks).subspan(
        begin, std::min(matchers_.pairs_per_batch(), tasks.size() - begin));
    runtime_.ThrowIfStopped();
    runtime_.timeline().Time("match", [&] { FindRawMatches(batch, *matchers_.Next()); });
    return batch;
  }

  void MatchAndEnqueue(const Tasks& tasks, std::atomic<std::size_t>& next_batch) {
    for (std::size_t batch = next_batch++; batch < BatchCount(tasks); batch = next_batch++) {
      for (PairTask* task : MatchBatch(tasks, batch)) {
        if (!runtime_.timeline().Wait("match", [&] { return Enqueue(*task); })) return;
      }
    }
  }

  // Queues those of the matched tasks that have work to do with the final cameras, and returns how
  // many they are.
  std::size_t EnqueueUnfinishedForVerification(const Tasks& tasks) {
    std::size_t count = 0;
    for (PairTask* task : tasks) {
      const ContentOrderedPair& pair = task->pair;
      // Calibration may have made a stored geometry stale, or current again.
      if (!calibrations_.empty() &&
          store_.catalog().pairs.at(pair.InStoredOrder()).verified_inlier_count)
        task->first_stage = FirstStageAfterMatching(store_.catalog(), options_, pair);
      if (task->first_stage == PairStage::kDone) {
        runtime_.progress().Step();
        continue;
      }
      if (task->first_stage == PairStage::kVerify &&
          !calibration_sample_.contains(pair.InStoredOrder()))
        task->matches = store_.MatchesOf(pair.first, pair.second);
      if (!Enqueue(*task)) break;
      ++count;
    }
    return count;
  }

  // Waits for room in the queue. Returns false if the round has been aborted.
  bool Enqueue(PairTask& task) {
    return verification_queue_.Push(&task, kQueuedTaskOverheadInMatches + task.matches.size());
  }

  void VerifyQueuedPairs() {
    PairWorker worker(options_, store_, runtime_, matchers_.Next(),
                      std::min(matchers_.pairs_per_batch(), kMaxPairsPerGuidedMatchingBatch));
    while (const auto task =
               runtime_.timeline().Wait("verify", [&] { return verification_queue_.Pop(); }))
      worker.VerifyAndGuide(std::move(**task));
    worker.Flush();
  }

  PairScheduler& scheduler_;
  const PairStageOptions& options_;
  Store& store_;
  Runtime& runtime_;
  MatcherPool& matchers_;
  bool has_opened_matchers_ = false;
  std::vector<PairTask> tasks_;
  std::span<const CalibrationInputs> calibrations_;
  std::map<ImagePair, PairTask*> calibration_sample_;
  BoundedQueue<PairTask*> verification_queue_;
};

void PairScheduler::Run(std::vector<PairTask> tasks,
                        std::span<const CalibrationInputs> calibrations) {
  Round(*this, std::move(tasks), calibrations).Run();
}

void PairScheduler::MatchOnly(std::vector<PairTask> tasks) {
  Round(*this, std::move(tasks), {}).OnlyMatch();
}

void PairScheduler::Calibrate(std::vector<PairTask> tasks,
                              std::span<const CalibrationInputs> calibrations) {
  Round(*this, std::move(tasks), calibrations).OnlyCalibrate();
}

}  // namespace tiepoint
