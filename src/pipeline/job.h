#pragma once

#include "database/writer.h"
#include "pipeline/feature_cache.h"
#include "pipeline/recipes.h"
#include "pipeline/run.h"

namespace tiepoint {

// What the stages of one request share.
class Job {
 public:
  // Settles the options, and stores them.
  Job(const Request& request, Progress& progress, Connection db);

  // Opens the device on first use. For the job's own thread.
  Device device();

  // Stands for an image's features in the provenance of its pairs. For the job's own thread.
  Hash FeatureIdentity(ImageId id);

  const Request& request;
  Progress& progress;
  const int threads;
  const Settings settings;
  const Recipes recipes;
  Scene scene;
  FeatureCache features;
  Timeline timeline;
  WorkDone done;
  DatabaseWriter writer;  // After all that its tasks may use.

 private:
  std::optional<Device> device_;
};

}  // namespace tiepoint
