#include "pipeline/job.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/allowance.h"
#include "database/frames.h"
#include "pipeline/stored_options.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;

Connection WithCompleteFrames(Connection db) {
  CompleteFrames(db);
  return db;
}

}  // namespace

// A larger queue would gain nothing: the decoded one keeps every core busy while a GPU starts up.
MemoryPlan::MemoryPlan(std::size_t total)
    : write_queue(std::min(total / 32, 256 * kMebibyte)),
      decoding(total / 8),
      decoded_queue(std::min(total / 16, 512 * kMebibyte)),
      extractors(total / 2),
      descriptors(total / 5),
      match_queue(std::min(total / 16, 128 * kMebibyte)) {}

Job::Job(const Request& its_request, Progress& its_progress, Connection db)
    : request(its_request),
      progress(its_progress),
      threads(request.threads > 0 ? request.threads : AvailableCores()),
      memory(request.memory_bytes > 0 ? request.memory_bytes : AvailableMemoryBytes()),
      settings(SettleOptions(request, progress, db)),
      recipes(db, settings),
      scene(db),
      writer(WithCompleteFrames(std::move(db)), timeline, memory.write_queue),
      on_stop_(request.stop, [this] { writer.Interrupt(); }) {}

Device Job::device() {
  if (device_) return *device_;
  const OpenedDevice opened = timeline.Time("start", [&] { return OpenDevice(request.device); });
  if (!request.device) {
    progress.Notice(fmt::format("using {} ({}){}{}", opened.info.name, opened.info.description,
                                opened.why_no_gpu.empty() ? "" : " because ", opened.why_no_gpu));
  }
  done.device = opened.info.name;
  return device_.emplace(opened.info.device);
}

Hash Job::FeatureIdentity(ImageId id) {
  const std::optional<ImageOrigin>& origin = scene.images.at(id).origin;
  if (origin && !origin->adopted() && origin->feature_edits == 0)
    return HashOf(origin->keypoints_hash, origin->descriptors_hash);
  features.LoadKeypoints(writer, id);
  return HashOf(features.at(id).keypoints_hash, origin ? origin->feature_edits : 0);
}

}  // namespace tiepoint
