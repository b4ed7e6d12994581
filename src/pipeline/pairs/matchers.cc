#include "pipeline/pairs/matchers.h"

#include "pipeline/pairs/guidance.h"

namespace tiepoint {
namespace {

constexpr std::size_t kLoadedBytesPerFeature = 200;  // With its point, and a mirrored copy if SURF.
constexpr std::size_t kGpuBatchPairs = 48;
// While one thread sorts a batch's matches, the others keep the GPU busy.
constexpr int kGpuStreams = 3;

}  // namespace

Matchers::Matchers(Job& job)
    : job_(job), cached_features_(job.memory.keypoints / sizeof(Keypoint)) {
  for (const auto& [id, image] : job.scene.images)
    most_features_ =
        std::max<std::size_t>(most_features_, std::max(image.feature_count.value_or(0), 0));
}

void Matchers::Open(std::size_t pairs) {
  const std::vector<JobDevice>& devices = job_.devices();
  const Backend backend = devices.front().device.backend;
  if (backend != Backend::kCpu && !matchers_.empty()) return;
  // On the CPU a pair gets several threads only if there are too few pairs to go round.
  streams_ = backend == Backend::kCpu
                 ? static_cast<int>(std::clamp<std::size_t>(pairs, 1, job_.threads))
                 : std::min(job_.threads, kGpuStreams) * static_cast<int>(devices.size());
  matchers_.clear();
  for (const JobDevice& device : devices)
    matchers_.push_back(job_.timeline.Time("match", [&] { return MakeFor(device); }));
  if (backend == Backend::kCuda)
    batch_pairs_ = std::clamp<std::size_t>(cached_images() / 8, 1, kGpuBatchPairs);
}

std::unique_ptr<PairMatcher> Matchers::MakeFor(const JobDevice& device) {
  // Half of a GPU's memory is left for scratch, and for the images that are in use.
  const PairMatcher::Room room{job_.memory.loaded / kLoadedBytesPerFeature / job_.devices().size(),
                               device.memory_bytes / 2 / kLoadedBytesPerFeature, device.budget};
  const PairMatcher::Sources sources{
      [this, its = device.device](bool on_cpu) {
        return MakeMatcher(job_.settings.match, on_cpu ? Device{} : its,
                           std::max(1, job_.threads / streams_));
      },
      [this](ImageId id) { return job_.features.DescriptorsOf(id); },
      [this](ImageId id) { return UndistortedPoints(*job_.features.ViewOf(id)); }};
  auto matcher = std::make_unique<PairMatcher>(sources, room, job_.progress);
  cached_features_ = std::min(cached_features_, matcher->capacity());
  return matcher;
}

}  // namespace tiepoint
