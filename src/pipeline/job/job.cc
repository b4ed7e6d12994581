#include "pipeline/job/job.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/allowance.h"
#include "base/file.h"
#include "database/job_log.h"
#include "database/repairs.h"
#include "pipeline/options/device_choice.h"
#include "pipeline/options/stored_options.h"
#include "pipeline/scene/pair_inputs.h"

namespace tiepoint {
namespace {

Connection WithCompleteLayout(Connection db) {
  CompleteLayout(db);
  return db;
}

}  // namespace

// A larger queue would gain nothing: the decoded one keeps every core busy while a GPU starts up.
// Nor would more descriptors, since the system's own cache holds the file.
MemoryPlan::MemoryPlan(std::size_t total)
    : write_queue(std::min(total / 32, 256 * kMebibyte)),
      decoding(total / 8),
      decoded_queue(std::min(total / 16, 512 * kMebibyte)),
      extractors(total / 2),
      reorder_buffer(std::min(total / 32, 256 * kMebibyte)),
      keypoints(total / 10),
      descriptors(std::min(total / 8, 2048 * kMebibyte)),
      loaded(total / 5),
      match_queue(std::min(total / 16, 128 * kMebibyte)) {}

Job::Job(const Request& its_request, Progress& its_progress, Connection db,
         std::optional<Connection> input)
    : request(its_request),
      progress(its_progress),
      threads(request.threads > 0 ? request.threads : AvailableCores()),
      memory(request.memory_bytes > 0 ? request.memory_bytes : AvailableMemoryBytes()),
      earlier_options(ReadOptions(db)),
      settings(SettleOptions(request, progress, db)),
      recipes(db, settings),
      scene(input ? *input : db),
      writer(WithCompleteLayout(std::move(db)), timeline, memory.write_queue),
      reader(writer, std::move(input)),
      features(scene, reader, memory.keypoints, memory.descriptors),
      on_stop_(request.stop, [this] { writer.Interrupt(); }) {}

const std::vector<JobDevice>& Job::devices() {
  if (!devices_.empty()) return devices_;
  const std::vector<OpenedDevice> all =
      timeline.Time("start", [&] { return OpenDevices(request.devices); });
  for (const auto& [info, why_no_gpu] : all) {
    if (request.devices.empty()) {
      progress.Notice(fmt::format("using {} ({}){}{}", info.name, info.description,
                                  why_no_gpu.empty() ? "" : " because ", why_no_gpu));
    }
    done.device += (devices_.empty() ? "" : ",") + info.name;
    const std::string& name = info.name;
    const std::size_t sharers = std::ranges::count_if(
        all, [&](const OpenedDevice& other) { return other.info.name == name; });
    const std::size_t limit =
        request.gpu_memory_bytes > 0 ? request.gpu_memory_bytes / sharers : SIZE_MAX;
    devices_.push_back(
        {info.device, std::min(limit, info.memory_bytes / sharers), gpu::MemoryBudget(limit)});
  }
  return devices_;
}

Summary Job::Finish() {
  if (done.MadeResults()) {
    writer.Post([this](Connection& db) {
      for (const StageTime& stage : timeline.Stages())
        AddStageSeconds(db, stage.name, stage.Seconds());
    });
  }
  timeline.Time("commit", [&] { writer.Finish(); });
  return {OverviewOf(scene), std::move(done), timeline.Stages(), timeline.Seconds(), request.shard};
}

Hash Job::FeatureIdentity(ImageId id) {
  if (const auto known = identities_.find(id); known != identities_.end()) return known->second;
  return identities_[id] =
             FeatureIdentityOf(scene.images.at(id), [&] { return features.KeypointsOf(id)->hash; });
}

}  // namespace tiepoint
