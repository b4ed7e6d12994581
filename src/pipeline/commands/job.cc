#include "pipeline/commands/job.h"

#include "pipeline/commands/pair_lists.h"
#include "pipeline/request/resolve_options.h"
#include "pipeline/request/resolve_rig_file.h"

namespace tiepoint {

Job::Job(const JobRequest& its_request, Progress& its_progress, Connection db,
         std::optional<Connection> input)
    : request(its_request),
      progress(its_progress),
      runtime({.devices = request.devices,
               .threads = request.threads,
               .memory_bytes = request.memory_bytes,
               .bytes_per_gpu = request.gpu_memory_bytes,
               .stop = request.stop},
              progress),
      earlier_options(ReadOptions(db)),
      settings(ResolveAndStoreOptions(request, progress, db)),
      // A shard of `match` has no use for the rigs or the poses, and so does not read their files.
      rig_file(input ? RigFile() : ResolveAndStoreRigFile(request, settings.cameras, progress, db)),
      known_poses(input ? KnownPoseOptions() : settings.poses, GivenAndResetOptionValues(request),
                  request.lists.poses),
      user_pair_lists(ReadUserPairListSources(request, settings)),
      recipes(db, settings),
      store(std::move(db), runtime.timeline(),
            {.write_queue_bytes = runtime.memory().write_queue_bytes,
             .keypoint_cache_bytes = runtime.memory().keypoint_cache_bytes,
             .descriptor_cache_bytes = runtime.memory().descriptor_cache_bytes,
             // A shard builds no tracks, and nor does a job that publishes every inlier.
             .recent_inlier_bytes = request.shard || settings.tie_points == 0
                                        ? 0
                                        : runtime.memory().recent_inlier_bytes},
            request.stop, std::move(input)) {}

JobSummary Job::Finish() {
  StageTimeline& timeline = runtime.timeline();
  if (done.StoredNewResults()) store.AddStageTimes();
  timeline.Time("commit", [&] { store.Commit(); });
  done.device = runtime.device_names();
  return {OverviewOf(store.catalog()), std::move(done), timeline.Stages(), timeline.Seconds(),
          request.shard};
}

}  // namespace tiepoint
