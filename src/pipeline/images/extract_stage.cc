// decode (a thread per core) -> extract (a thread per stream) -> store (in name order)

#include "pipeline/images/extract_stage.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <numbers>

#include "base/fail.h"
#include "base/feature_types.h"
#include "pipeline/images/extractors.h"
#include "pipeline/images/image_store.h"

namespace tiepoint {
namespace {

// One image's copies and small kernels fill the gaps between another's large ones.
constexpr int kGpuStreams = 3;
// Whole images share out best, but each needs a pyramid of up to a gigabyte.
constexpr int kCpuStreams = 4;

// A JPEG file has up to about this many pixels for each of its bytes.
constexpr std::size_t kPixelsPerFileByte = 12;

struct Decoded : DecodedPhoto {
  std::size_t task;
};

struct Extracted {
  NewFeatures features;
  std::shared_ptr<const LoadedKeypoints> keypoints;
};

// Or else the cause for which the photo is skipped.
using Result = std::variant<Extracted, std::string>;

std::size_t BytesOf(const Result& result) {
  const auto* extracted = std::get_if<Extracted>(&result);
  if (extracted == nullptr) return 0;
  return extracted->keypoints->points.size() * (sizeof(SiftDescriptor) + 3 * sizeof(Keypoint));
}

// The angle at which a feature's own "down" is the scene's, by EXIF's orientation.
float UprightAngle(int orientation) {
  constexpr std::array kQuarterTurns{0, 0, 2, 2, 3, 3, 1, 1};
  return kQuarterTurns.at(orientation - 1) * std::numbers::pi_v<float> / 2;
}

int AsManyAsFit(std::size_t room, std::size_t each, std::size_t most) {
  return static_cast<int>(std::clamp<std::size_t>(room / (each + 1), 1, most));
}

class ExtractStage {
 public:
  ExtractStage(Job& job, const std::vector<PhotoTask>& tasks)
      : job_(job),
        tasks_(tasks),
        reader_(job.memory.decoding),
        decoded_(job.memory.decoded_queue),
        store_(job) {}

  void Run() {
    store_.JoinForeignCameras(tasks_);
    const auto abort = [this] { Abort(); };
    // Each decoder holds its last photo until the queue has room, so their number is bounded too.
    const auto size_of = [](const PhotoTask& task) { return task.source->size_bytes; };
    const std::size_t largest = size_of(std::ranges::max(tasks_, {}, size_of));
    Workers decoders(
        AsManyAsFit(job_.memory.decoding, kPixelsPerFileByte * largest, job_.threads),
        [this] { Decode(); }, abort);

    const std::vector<JobDevice> devices = ExtractingDevices();
    job_.progress.Begin("extract", tasks_.size(), "photos");
    StartStoring();
    const int streams = StreamsOn(devices.front().device);
    std::deque<Extractors> extractors;
    for (const JobDevice& device : devices)
      extractors.emplace_back(MakerFor(device.device, streams), streams, job_.progress);
    std::atomic<std::size_t> turn = 0;
    const auto extract = [&] {
      const std::size_t own = turn++ % devices.size();
      const gpu::MemoryBudget::Scope scope(devices[own].budget);
      Extract(extractors[own]);
    };
    Workers extracting(streams * static_cast<int>(devices.size()), extract, abort);
    decoders.Join();
    decoded_.Close();
    extracting.Join();
    if (without_hemisphere_ == 0) return;
    job_.progress.Warning(fmt::format(
        "{} photo(s) get no position, because their GPS tags do not say N or S, and E or W",
        without_hemisphere_));
  }

 private:
  std::vector<JobDevice> ExtractingDevices() const {
    const std::vector<JobDevice>& devices = job_.devices();
    if (CanExtract(job_.settings.extraction.features, devices.front().device.backend))
      return devices;
    job_.progress.Notice(fmt::format("{} features are extracted on the CPU, and only matched on {}",
                                     Name(job_.settings.extraction.features), job_.done.device));
    return {JobDevice{{}, 0, gpu::MemoryBudget()}};
  }

  Extractors::Make MakerFor(Device device, int streams) const {
    // Beside a GPU, the cores do more good decoding than helping to copy. But a short job has
    // decoded all by the time that the GPU has started.
    const bool still_decoding = next_task_ < tasks_.size();
    const int threads =
        device.backend == Backend::kCuda && still_decoding ? 1 : job_.threads / streams;
    return [this, device, threads](bool on_cpu) {
      return MakeExtractor(job_.settings.extraction, on_cpu ? Device{} : device,
                           on_cpu ? job_.threads : threads);
    };
  }

  int StreamsOn(Device device) const {
    const int most = static_cast<int>(std::min<std::size_t>(tasks_.size(), job_.threads));
    if (device.backend != Backend::kCpu) return std::min(most, kGpuStreams);
    return AsManyAsFit(job_.memory.extractors, ExtractorBytes(job_.settings.extraction),
                       std::min(most, kCpuStreams));
  }

  void Decode() {
    for (std::size_t task = next_task_++; task < tasks_.size(); task = next_task_++) {
      if (!job_.timeline.Wait("decode", [&] { return WaitForRoom(task); })) return;
      job_.ThrowIfStopped();
      std::optional<Decoded> decoded =
          job_.timeline.Time("decode", [&] { return DecodeOne(task); });
      if (!decoded) continue;
      const std::size_t bytes = decoded->photo.pixels.size() + decoded->photo.opacity.size();
      if (!job_.timeline.Wait("decode", [&] { return decoded_.Push(std::move(*decoded), bytes); }))
        return;
    }
  }

  std::optional<Decoded> DecodeOne(std::size_t task) {
    try {
      return Decoded{reader_.Read(*tasks_[task].source), task};
    } catch (const Error& error) {
      Deliver(task, error.what());
      return std::nullopt;
    }
  }

  void Extract(Extractors& extractors) {
    while (const auto decoded = job_.timeline.Wait("extract", [&] { return decoded_.Pop(); })) {
      job_.ThrowIfStopped();
      Deliver(decoded->task,
              job_.timeline.Time("extract", [&] { return TryToExtract(extractors, *decoded); }));
    }
  }

  // Running out of memory skips the photo, if it happens again with no other one being extracted.
  Result TryToExtract(Extractors& extractors, const Decoded& decoded) {
    for (const std::size_t share : {std::size_t{1}, SIZE_MAX}) {
      try {
        const MemoryGate::Pass pass(extracting_, share);
        return ExtractOne(extractors, decoded);
      } catch (const std::bad_alloc&) {
        continue;
      }
    }
    return "there is not enough memory to find its features; a lower --max-image-size takes less";
  }

  Extracted ExtractOne(Extractors& extractors, const Decoded& decoded) const {
    const std::string& name = tasks_[decoded.task].source->name;
    const Photo& photo = decoded.photo;
    ImageOrigin origin = decoded.origin;
    Features features = NamingInErrors(name, [&] {
      return extractors.Extract(photo.pixels.View(),
                                {photo.opacity.View(), UprightAngle(origin.orientation)}, name);
    });
    KeypointBlob blob = ToBlob(features.keypoints);
    auto keypoints = std::make_shared<const LoadedKeypoints>(blob);
    origin.recipe = job_.recipes.extraction;
    origin.pixel_size = DetectionPixelSize(job_.settings.extraction, origin.width, origin.height);
    origin.keypoints_hash = keypoints->hash;
    std::visit(
        [&](auto& rows) {
          rows.shrink_to_fit();
          origin.descriptors_hash = HashOf(rows);
        },
        features.descriptors);
    return {{std::move(origin), photo.metadata, std::move(blob),
             std::make_shared<const Descriptors>(std::move(features.descriptors))},
            std::move(keypoints)};
  }

  // Results are stored in name order, so that ids do not depend on which thread was faster.
  void Deliver(std::size_t task, Result result) {
    const std::lock_guard lock(mutex_);
    waiting_bytes_ += BytesOf(result);
    waiting_.emplace(task, std::move(result));
    StoreReady();
  }

  // While one photo is slow to arrive, the results of later ones must not pile up. Returns false if
  // the stage is aborted.
  bool WaitForRoom(std::size_t task) {
    if (waiting_bytes_ <= job_.memory.reorder_buffer) return true;
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] {
      return aborted_ || task == next_stored_ || waiting_bytes_ <= job_.memory.reorder_buffer;
    });
    return !aborted_;
  }

  void Abort() {
    decoded_.Abort();
    const std::lock_guard lock(mutex_);
    aborted_ = true;
    has_room_.notify_all();
  }

  // Nothing is stored before the device is known to work.
  void StartStoring() {
    const std::lock_guard lock(mutex_);
    storing_ = true;
    StoreReady();
  }

  void StoreReady() {
    while (storing_ && waiting_.contains(next_stored_)) {
      const PhotoTask& task = tasks_[next_stored_];
      Result result = std::move(waiting_.extract(next_stored_).mapped());
      waiting_bytes_ -= BytesOf(result);
      if (auto* extracted = std::get_if<Extracted>(&result)) {
        Store(task, std::move(*extracted));
      } else {
        job_.done.skipped.push_back({task.source->name, std::get<std::string>(result)});
      }
      ++next_stored_;
      has_room_.notify_all();
      job_.progress.Step();
    }
  }

  void Store(const PhotoTask& task, Extracted extracted) {
    std::shared_ptr<const Descriptors> descriptors = extracted.features.descriptors;
    without_hemisphere_ += extracted.features.metadata.gps_without_hemisphere ? 1 : 0;
    const std::optional<ImageId> id =
        store_.Store(task.source->name, task.id, std::move(extracted.features));
    if (!id) return;
    ++job_.done.images_extracted;
    if (job_.request.command == Command::kRun)
      job_.features.Put(*id, std::move(extracted.keypoints), std::move(descriptors));
  }

  Job& job_;
  const std::vector<PhotoTask>& tasks_;
  std::atomic<std::size_t> next_task_ = 0;
  PhotoReader reader_;
  BoundedQueue<Decoded> decoded_;
  MemoryGate extracting_{kMostThreads};  // It counts photos, so that one can be alone.
  std::atomic<std::size_t> waiting_bytes_ = 0;

  std::mutex mutex_;  // For the rest, and for the job's scene.
  ImageStore store_;
  std::map<std::size_t, Result> waiting_;
  std::size_t next_stored_ = 0;
  std::condition_variable has_room_;
  std::size_t without_hemisphere_ = 0;
  bool storing_ = false;
  bool aborted_ = false;
};

}  // namespace

void ExtractFeatures(Job& job, const std::vector<PhotoTask>& tasks) {
  if (!tasks.empty()) ExtractStage(job, tasks).Run();
}

}  // namespace tiepoint
