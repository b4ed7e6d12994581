// A thread on each core decodes photos into a bounded queue, and threads for the devices'
// streams extract their features. The results are stored in the order of the tasks. A caller's
// extractor of learned features gets one thread.

#include "pipeline/images/extract_stage.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <variant>

#include "base/fail.h"
#include "base/feature_types.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/images/extractor_pool.h"
#include "pipeline/images/photo_extraction.h"
#include "pipeline/images/tag_warnings.h"

namespace tiepoint {
namespace {

// One image's copies and small kernels fill the gaps between another's large ones.
constexpr int kMaxConcurrentGpuExtractions = 3;
// Cores are used best when each works on its own image, but each image needs a pyramid of up to a
// gigabyte.
constexpr int kMaxConcurrentCpuExtractions = 4;

// A JPEG file has up to about this many pixels for each of its bytes.
constexpr std::size_t kMaxPixelsPerJpegByte = 12;

// A decoded photo, with the index of its task.
struct DecodedPhotoOfTask : PreparedPhoto {
  std::size_t task;
};

// A photo's features, or the cause for which it is skipped.
using FeaturesOrSkipCause = std::variant<ExtractedPhotoFeatures, std::string>;

std::size_t BytesOf(const FeaturesOrSkipCause& outcome) {
  const auto* extracted = std::get_if<ExtractedPhotoFeatures>(&outcome);
  if (extracted == nullptr) return 0;
  return extracted->features.descriptors->bytes().size() +
         extracted->keypoints->points.size() * 3 * sizeof(Keypoint);
}

// Returns how many items fit into the memory, from 1 to `max_count`.
int CountThatFitsInMemory(std::size_t memory_bytes, std::size_t item_bytes, std::size_t max_count) {
  return static_cast<int>(std::clamp<std::size_t>(memory_bytes / (item_bytes + 1), 1, max_count));
}

class ExtractStage {
 public:
  ExtractStage(const ExtractStageInputs& inputs, Store& store, Runtime& runtime)
      : inputs_(inputs),
        tasks_(inputs.tasks),
        store_(store),
        runtime_(runtime),
        reader_(runtime.memory().decoding_bytes),
        colour_semaphore_(runtime.memory().decoding_bytes),
        decoded_photos_(runtime.memory().decoded_queue_bytes),
        writer_(inputs.writer, store) {}

  ExtractStageResult Run() {
    writer_.AllowSharingOfForeignCameras(tasks_, inputs_.photo_folder,
                                         runtime_.memory().decoding_bytes);
    const auto abort = [this] { Abort(); };
    // Each decoder holds its last photo until the queue has room, so their number is bounded too.
    const auto size_of = [](const PhotoExtractionTask& task) { return task.source->size_bytes; };
    const std::size_t largest = size_of(std::ranges::max(tasks_, {}, size_of));
    WorkerThreads decoders(
        CountThatFitsInMemory(runtime_.memory().decoding_bytes, kMaxPixelsPerJpegByte * largest,
                              runtime_.threads()),
        [this] { RunDecodingThread(); }, abort);

    const std::vector<DeviceMemoryShare> devices = ExtractingDevices();
    runtime_.progress().Begin("extract", tasks_.size(), "photos");
    AllowStoringOutcomes();
    const int streams = ConcurrentExtractionsOn(devices.front().device);
    std::deque<ExtractorPool> extractors;
    for (const DeviceMemoryShare& device : devices)
      extractors.emplace_back(ExtractorFactoryFor(device.device, streams), streams,
                              runtime_.progress());
    std::atomic<std::size_t> next_device = 0;
    const auto extract = [&] {
      const std::size_t own = next_device++ % devices.size();
      const gpu::MemoryBudget::Scope scope(devices[own].budget);
      Extract(extractors[own]);
    };
    // A second thread for each of a GPU's streams keeps it busy while the first hashes its
    // features.
    const bool is_on_gpu = !IsLearned() && devices.front().device.backend != Backend::kCpu;
    WorkerThreads extracting((is_on_gpu ? 2 : 1) * streams * static_cast<int>(devices.size()),
                             extract, abort);
    decoders.Join();
    decoded_photos_.Close();
    extracting.Join();
    tag_warnings_.Report(runtime_.progress());
    std::ranges::copy(writer_.refused_photos(), std::back_inserter(result_.skipped));
    return std::move(result_);
  }

 private:
  bool IsLearned() const { return inputs_.options.features == FeatureType::kLearned; }

  std::vector<DeviceMemoryShare> ExtractingDevices() const {
    const std::vector<DeviceMemoryShare>& devices = runtime_.Devices();
    if (IsLearned()) return {devices.front()};
    return devices;
  }

  ExtractorPool::ExtractorFactory ExtractorFactoryFor(Device device, int streams) const {
    // Beside a GPU, the cores do more good decoding than helping to copy. But a short job has
    // decoded all by the time that the GPU has started.
    const bool still_decoding = next_task_to_decode_ < tasks_.size();
    const int threads =
        device.backend == Backend::kCuda && still_decoding ? 1 : runtime_.threads() / streams;
    return [this, device, threads](bool on_cpu) {
      return MakeExtractor(inputs_.options, on_cpu ? Device{} : device,
                           on_cpu ? runtime_.threads() : threads);
    };
  }

  int ConcurrentExtractionsOn(Device device) const {
    if (IsLearned()) return 1;
    const int max_streams =
        static_cast<int>(std::min<std::size_t>(tasks_.size(), runtime_.threads()));
    if (device.backend != Backend::kCpu) return std::min(max_streams, kMaxConcurrentGpuExtractions);
    return CountThatFitsInMemory(runtime_.memory().extractor_bytes,
                                 CpuExtractorMemoryBytes(inputs_.options),
                                 std::min(max_streams, kMaxConcurrentCpuExtractions));
  }

  void RunDecodingThread() {
    for (std::size_t task = next_task_to_decode_++; task < tasks_.size();
         task = next_task_to_decode_++) {
      if (!runtime_.timeline().Wait("decode", [&] { return WaitForRoomInReorderBuffer(task); }))
        return;
      runtime_.ThrowIfStopped();
      std::optional<DecodedPhotoOfTask> decoded =
          runtime_.timeline().Time("decode", [&] { return DecodeOne(task); });
      if (!decoded) continue;
      const std::size_t bytes = decoded->SizeBytes();
      if (!runtime_.timeline().Wait(
              "decode", [&] { return decoded_photos_.Push(std::move(*decoded), bytes); }))
        return;
    }
  }

  std::optional<DecodedPhotoOfTask> DecodeOne(std::size_t task) {
    try {
      const PhotoSource& source = *tasks_[task].source;
      DecodedPhoto decoded = reader_.Read(source);
      const bool is_spherical = GetsSphericalCamera(task, decoded.origin);
      return DecodedPhotoOfTask{PreparePhoto(std::move(decoded), source, is_spherical,
                                             inputs_.options, colour_semaphore_),
                                task};
    } catch (const Error& error) {
      QueueOutcomeForStoring(task, error.what());
    } catch (const std::bad_alloc&) {
      QueueOutcomeForStoring(task, "there is not enough memory to decode it");
    }
    return std::nullopt;
  }

  bool GetsSphericalCamera(std::size_t task, const ImageOrigin& origin) {
    const std::lock_guard lock(mutex_);
    return IsSpherical(writer_.CameraModelFor(tasks_[task], origin));
  }

  void Extract(ExtractorPool& extractors) {
    while (const auto decoded =
               runtime_.timeline().Wait("extract", [&] { return decoded_photos_.Pop(); })) {
      runtime_.ThrowIfStopped();
      QueueOutcomeForStoring(decoded->task, runtime_.timeline().Time("extract", [&] {
        return TryToExtract(extractors, *decoded);
      }));
    }
  }

  // Running out of memory skips the photo, if it happens again with no other one being extracted.
  FeaturesOrSkipCause TryToExtract(ExtractorPool& extractors, const DecodedPhotoOfTask& decoded) {
    for (const std::size_t share : {std::size_t{1}, SIZE_MAX}) {
      try {
        const MemorySemaphore::Reservation reservation(concurrent_extraction_semaphore_, share);
        return ExtractPhotoFeatures(decoded, tasks_[decoded.task].source->name, inputs_,
                                    extractors);
      } catch (const std::bad_alloc&) {
        continue;
      }
    }
    return "there is not enough memory to find its features; a lower --max-image-size takes less";
  }

  // Results are stored in name order, so that ids do not depend on which thread was faster.
  void QueueOutcomeForStoring(std::size_t task, FeaturesOrSkipCause outcome) {
    const std::lock_guard lock(mutex_);
    reorder_buffer_bytes_ += BytesOf(outcome);
    reorder_buffer_.emplace(task, std::move(outcome));
    StoreOutcomesInTaskOrder();
  }

  // While one photo is slow to arrive, the results of later ones must not pile up. Returns false if
  // the stage is aborted.
  bool WaitForRoomInReorderBuffer(std::size_t task) {
    if (reorder_buffer_bytes_ <= runtime_.memory().reorder_buffer_bytes) return true;
    std::unique_lock lock(mutex_);
    reorder_buffer_has_room_.wait(lock, [&] {
      return aborted_ || task == next_task_to_store_ ||
             reorder_buffer_bytes_ <= runtime_.memory().reorder_buffer_bytes;
    });
    return !aborted_;
  }

  void Abort() {
    decoded_photos_.Abort();
    const std::lock_guard lock(mutex_);
    aborted_ = true;
    reorder_buffer_has_room_.notify_all();
  }

  // Nothing is stored before the device is known to work.
  void AllowStoringOutcomes() {
    const std::lock_guard lock(mutex_);
    may_store_ = true;
    StoreOutcomesInTaskOrder();
  }

  void StoreOutcomesInTaskOrder() {
    while (may_store_ && reorder_buffer_.contains(next_task_to_store_)) {
      const PhotoExtractionTask& task = tasks_[next_task_to_store_];
      FeaturesOrSkipCause outcome =
          std::move(reorder_buffer_.extract(next_task_to_store_).mapped());
      reorder_buffer_bytes_ -= BytesOf(outcome);
      if (auto* extracted = std::get_if<ExtractedPhotoFeatures>(&outcome)) {
        StoreFeatures(task, std::move(*extracted));
      } else {
        result_.skipped.push_back({task.source->name, std::get<std::string>(outcome)});
      }
      ++next_task_to_store_;
      reorder_buffer_has_room_.notify_all();
      runtime_.progress().Step();
    }
  }

  void StoreFeatures(const PhotoExtractionTask& task, ExtractedPhotoFeatures extracted) {
    std::shared_ptr<const Descriptors> descriptors = extracted.features.descriptors;
    tag_warnings_.AddPhoto(task.source->name, extracted.features.metadata);
    if (const ImageOrigin& origin = extracted.features.origin;
        origin.recipe == inputs_.spherical_recipe) {
      tag_warnings_.AddSphericalPhoto(task.source->name, extracted.features.metadata.projection,
                                      origin.width, origin.height);
    }
    const std::optional<ImageId> id =
        writer_.Write(task.source->name, task.id, std::move(extracted.features));
    if (!id) return;
    ++result_.extracted_images;
    if (inputs_.caches_features)
      store_.features().Put(*id, std::move(extracted.keypoints), std::move(descriptors));
  }

  const ExtractStageInputs& inputs_;
  const std::vector<PhotoExtractionTask>& tasks_;
  Store& store_;
  Runtime& runtime_;
  std::atomic<std::size_t> next_task_to_decode_ = 0;
  PhotoReader reader_;
  MemorySemaphore colour_semaphore_;
  BoundedQueue<DecodedPhotoOfTask> decoded_photos_;
  // This semaphore counts photos instead of bytes, so that one photo can ask to be extracted alone.
  MemorySemaphore concurrent_extraction_semaphore_{kMaxThreads};
  std::atomic<std::size_t> reorder_buffer_bytes_ = 0;

  // This guards the members below it, and the store.
  std::mutex mutex_;
  ImageWriter writer_;
  // These outcomes wait for those of earlier tasks, by their tasks' indices.
  std::map<std::size_t, FeaturesOrSkipCause> reorder_buffer_;
  std::size_t next_task_to_store_ = 0;
  std::condition_variable reorder_buffer_has_room_;
  ExtractStageResult result_;
  TagWarnings tag_warnings_;
  bool may_store_ = false;
  bool aborted_ = false;
};

}  // namespace

ExtractStageResult ExtractFeatures(const ExtractStageInputs& inputs, Store& store,
                                   Runtime& runtime) {
  if (inputs.tasks.empty()) return {};
  if (inputs.options.features == FeatureType::kLearned && !inputs.extractor.extract) {
    const std::string& identity = inputs.extractor.identity;
    Fail(
        "{}: {} photo(s), such as {}, need learned features, and this command lacks their "
        "extractor{}; "
        "run `python -m tiepoint.learned` or your own script, or give --features sift to extract "
        "all photos with SIFT",
        store.name(), inputs.tasks.size(), inputs.tasks.front().source->name,
        identity.empty() ? "" : fmt::format(" \"{}\"", identity));
  }
  return ExtractStage(inputs, store, runtime).Run();
}

}  // namespace tiepoint
