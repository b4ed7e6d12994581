// decode (a thread per core) -> extract (a thread per stream) -> store (in name order)

#include <atomic>
#include <unordered_map>

#include "base/fail.h"
#include "base/file.h"
#include "features/extractor.h"
#include "image/photo.h"
#include "pipeline/camera_assignment.h"
#include "pipeline/stages.h"

namespace tiepoint {
namespace {

// Enough to keep every core decoding while the GPU starts up.
constexpr std::size_t kDecodedBytes = std::size_t{512} << 20;
// One image's copies and small kernels fill the gaps between another's large ones.
constexpr int kGpuStreams = 3;
// Whole images share out best, but each needs a pyramid of up to a gigabyte.
constexpr int kCpuStreams = 4;

struct Task {
  const PhotoFile* file;
  std::optional<ImageId> id;       // If the name is in the database.
  std::optional<Hash> still_good;  // The content for which its stored features are up to date.
};

// Neither features nor a failure: the content was unchanged.
struct Result {
  ImageOrigin origin;
  std::optional<GpsFix> gps;
  std::optional<FeatureCache::Entry> features;
  std::optional<std::string> failure;
};

struct Decoded {
  std::size_t task;
  Hash content_hash;
  Photo photo;
};

class ExtractStage {
 public:
  ExtractStage(Job& job, const std::vector<PhotoFile>& photos) : job_(job), cameras_(job) {
    std::unordered_map<std::string_view, ImageId> ids;
    for (const auto& [id, image] : job.scene.images) ids.emplace(image.name, id);
    for (const PhotoFile& file : photos) {
      const auto known = ids.find(file.name);
      known == ids.end() ? tasks_.push_back({&file, {}, {}}) : PlanKnown(file, known->second);
    }
    for (const auto& [pair, record] : job.scene.pairs) {
      pairs_of_[pair.first].push_back(pair);
      pairs_of_[pair.second].push_back(pair);
    }
  }

  void Run() {
    if (tasks_.empty()) return;
    const auto abort = [this] { decoded_.Abort(); };
    Workers decoders(job_.threads, [this] { Decode(); }, abort);
    const Device device = ExtractingDevice();
    job_.progress.Begin("extract", tasks_.size(), "photos");
    StartStoring();
    const auto streams = static_cast<int>(std::min<std::size_t>(
        tasks_.size(),
        std::min(job_.threads, device.backend == Backend::kCpu ? kCpuStreams : kGpuStreams)));
    // Beside a GPU, the cores do more good decoding than helping to copy.
    const int threads = device.backend == Backend::kCuda ? 1 : job_.threads / streams;
    Workers extractors(streams, [&] { Extract(device, threads); }, abort);
    decoders.Join();
    decoded_.Close();
    extractors.Join();
  }

 private:
  Device ExtractingDevice() const {
    const Device device = job_.device();
    if (CanExtract(job_.settings.features.type, device.backend)) return device;
    job_.progress.Notice("SIFT is extracted on the CPU, and only matched on the OpenCL device");
    return {};
  }

  void PlanKnown(const PhotoFile& file, ImageId id) {
    const ImageRecord& image = job_.scene.images.at(id);
    Task task{&file, id, {}};
    if (image.feature_count) {
      if (!image.origin || image.origin->imported()) return;  // Another program's features stand.
      if (job_.recipes.extraction.Accepts(image.origin->recipe)) {
        if (image.origin->size_bytes == file.size_bytes &&
            image.origin->modified_ns == file.modified_ns) {
          return;
        }
        task.still_good = image.origin->content_hash;
      }
    }
    tasks_.push_back(task);
  }

  void Decode() {
    for (std::size_t task = next_task_++; task < tasks_.size(); task = next_task_++) {
      Result result;
      Decoded decoded{task, 0, {}};
      try {
        job_.timeline.Time("decode", [&] {
          const std::string bytes = ReadFile(job_.request.photos / tasks_[task].file->name);
          decoded.content_hash = HashOf(bytes);
          if (decoded.content_hash != tasks_[task].still_good) decoded.photo = DecodePhoto(bytes);
        });
      } catch (const Error& error) {
        result.failure = error.what();
      }
      const std::size_t bytes = decoded.photo.pixels.size();
      if (bytes == 0) {
        Deliver(task, std::move(result));
      } else if (!job_.timeline.Wait("decode",
                                     [&] { return decoded_.Push(std::move(decoded), bytes); })) {
        return;
      }
    }
  }

  void Extract(Device device, int threads) {
    std::unique_ptr<Extractor> extractor;
    while (const auto decoded = job_.timeline.Wait("extract", [&] { return decoded_.Pop(); })) {
      Deliver(decoded->task, job_.timeline.Time("extract", [&] {
        if (!extractor) extractor = MakeExtractor(job_.settings.features, device, threads);
        return ExtractOne(*extractor, *decoded);
      }));
    }
  }

  Result ExtractOne(Extractor& extractor, const Decoded& decoded) const {
    const auto& [pixels, metadata] = decoded.photo;
    Features features;
    try {
      extractor.Extract(pixels.View(), features);
    } catch (const Error& error) {
      Fail("{}: {}", tasks_[decoded.task].file->name, error.what());
    }
    const Hash descriptors_hash = std::visit(
        [](auto& rows) {
          rows.shrink_to_fit();
          return HashOf(rows);
        },
        features.descriptors);
    FeatureCache::Entry entry(std::make_shared<StoredFeatures>(
        StoredFeatures{ToBlob(features.keypoints), std::move(features.descriptors)}));
    ImageOrigin origin{
        .content_hash = decoded.content_hash,
        .width = pixels.width(),
        .height = pixels.height(),
        .camera_name = metadata.camera,
        .exif_focal_px = metadata.focal_px,
        .orientation = metadata.orientation,
        .recipe = job_.recipes.extraction.id(),
        .pixel_size = DetectionPixelSize(job_.settings.features, pixels.width(), pixels.height()),
        .keypoints_hash = entry.keypoints_hash,
        .descriptors_hash = descriptors_hash};
    return {std::move(origin), metadata.gps, std::move(entry), {}};
  }

  // Results are stored in name order, so that ids do not depend on which thread was faster.
  void Deliver(std::size_t task, Result result) {
    const std::lock_guard lock(mutex_);
    waiting_.emplace(task, std::move(result));
    StoreReady();
  }

  // Nothing is stored before the device is known to work.
  void StartStoring() {
    const std::lock_guard lock(mutex_);
    storing_ = true;
    StoreReady();
  }

  void StoreReady() {
    while (storing_ && waiting_.contains(next_stored_)) {
      Store(tasks_[next_stored_], std::move(waiting_.extract(next_stored_).mapped()));
      ++next_stored_;
      job_.progress.Step();
    }
  }

  void Store(const Task& task, Result result) {
    if (result.failure) return job_.done.skipped.push_back({task.file->name, *result.failure});
    const ImageId id = task.id ? *task.id : job_.scene.next_image_id++;
    ImageRecord& image = job_.scene.images[id];
    ImageOrigin origin = result.features ? result.origin : image.origin.value_or(ImageOrigin{});
    origin.size_bytes = task.file->size_bytes;
    origin.modified_ns = task.file->modified_ns;
    if (!result.features) {
      image.origin = origin;
      return job_.writer.Post([id, image](Connection& db) { WriteImage(db, id, image); });
    }

    const auto& stored = result.features->stored;
    const bool had_foreign_camera = task.id && job_.scene.cameras.at(image.camera).identity.empty();
    image = {task.file->name,
             had_foreign_camera ? image.camera : cameras_.CameraFor(task.file->name, origin),
             stored->blob.rows(), origin, TypeOf(stored->descriptors)};
    // In the same task, so that no kill leaves matches that index other features.
    const std::vector<ImagePair>& pairs = pairs_of_[id];
    for (const ImagePair pair : pairs) job_.scene.pairs[pair] = {};
    job_.writer.Post(
        [id, image, stored, pairs, gps = result.gps](Connection& db) {
          for (const ImagePair pair : pairs) ClearPair(db, pair);
          WriteImage(db, id, image);
          WritePosition(db, id, gps);
          WriteFeatures(db, id, stored->blob, stored->descriptors);
        },
        stored->blob.rows() * sizeof(SiftDescriptor), "extract");
    if (job_.request.command == Command::kRun) job_.features.Put(id, std::move(*result.features));
    ++job_.done.images_extracted;
  }

  Job& job_;
  CameraAssignment cameras_;
  std::vector<Task> tasks_;
  std::map<ImageId, std::vector<ImagePair>> pairs_of_;
  std::atomic<std::size_t> next_task_ = 0;
  BoundedQueue<Decoded> decoded_{kDecodedBytes};

  std::mutex mutex_;  // For the rest, and for the job's scene.
  std::map<std::size_t, Result> waiting_;
  std::size_t next_stored_ = 0;
  bool storing_ = false;
};

}  // namespace

void ExtractFeatures(Job& job, const std::vector<PhotoFile>& photos) {
  ExtractStage(job, photos).Run();
}

}  // namespace tiepoint
