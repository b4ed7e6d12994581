#pragma once

#include "pipeline/commands/summary.h"
#include "pipeline/options/recipes.h"
#include "pipeline/options/rig_file.h"
#include "pipeline/pairs/user_lists_stage.h"
#include "pipeline/poses/known_pose_source.h"
#include "pipeline/request/request.h"
#include "pipeline/runtime/runtime.h"
#include "store/store.h"

namespace tiepoint {

// One run of a command. It owns the runtime and the store, and the command passes those to each
// stage with that stage's inputs. No stage sees the job itself.
struct Job {
  // Resolves the options, and stores them. A shard of `match` reads `input`, and only writes `db`.
  Job(const JobRequest& its_request, Progress& its_progress, Connection db,
      std::optional<Connection> input = {});

  // Commits, and says what the job has done and what the database now holds.
  JobSummary Finish();

  // Calls `step`, and commits the work so far if that throws an Error. This is for checks whose
  // failure, such as a wrong name in a list, must not cost the work before them.
  template <class Step>
  auto RunAndCommitOnError(const Step& step) {
    try {
      return step();
    } catch (const Error&) {
      store.Commit();
      throw;
    }
  }

  const JobRequest& request;
  Progress& progress;
  Runtime runtime;
  // These are the options that were stored before this job.
  const OptionValues earlier_options;
  const PipelineSettings settings;
  const RigFile rig_file;
  const KnownPoseSource known_poses;
  const UserPairListSources user_pair_lists;
  const Recipes recipes;
  Store store;
  JobWorkDone done;
};

}  // namespace tiepoint
