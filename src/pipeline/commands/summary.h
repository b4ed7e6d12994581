#pragma once

#include "base/timeline.h"
#include "image/photo_folder.h"
#include "pipeline/info/overview.h"
#include "pipeline/model/model_summary.h"
#include "pipeline/request/request.h"
#include "tiepoint/localizer.h"

namespace tiepoint {

// What one job did.
struct JobWorkDone {
  // Tells whether the job has stored any new features, matches, verdicts or tie points.
  bool StoredNewResults() const {
    return images_extracted + images_imported + images_merged + pairs_merged + pairs_checked +
               view_graph_verdicts_changed + pairs_published >
           0;
  }

  // This names the devices that the job used, and is empty if it needed none.
  std::string device;
  std::size_t images_extracted = 0;
  std::size_t images_renamed = 0;
  std::size_t images_pruned = 0;
  std::size_t pairs_pruned = 0;
  std::size_t images_imported = 0;
  std::size_t pairs_imported = 0;
  std::size_t images_merged = 0;
  std::size_t pairs_merged = 0;
  // This counts the pairs that a merge leaves to the next shards.
  std::size_t pairs_pending = 0;
  std::size_t pairs_matched = 0;
  // This counts the pairs that went through verification or guided matching, whatever the outcome.
  std::size_t pairs_checked = 0;
  std::size_t view_graph_verdicts_changed = 0;
  // This counts the pairs whose published inliers have changed.
  std::size_t pairs_published = 0;
  std::vector<SkippedFile> skipped;
  std::vector<SkippedFile> passed_links;
  // These images stay, although their photos are gone.
  std::vector<std::string> images_with_missing_photos;
  std::size_t other_files = 0;
};

// What a job did, how long it took, and what its database then holds.
struct JobSummary {
  DatabaseOverview overview;
  JobWorkDone work;
  std::vector<StageTime> stages;
  double seconds = 0;
  std::optional<Shard> shard = {};
  // This is set if the job went on to align the images.
  std::optional<ModelSummary> model = {};
};

// What `align` did, and how long it took.
struct AlignSummary {
  ModelSummary model;
  std::vector<StageTime> stages;
  double seconds = 0;
};

// What `localize` found for one photo.
struct LocalizedPhoto {
  // This is the photo's path, as it was given.
  std::string name;
  // This is empty if the photo could not be read, and `cause` then says why.
  std::optional<Localization> result = {};
  std::string cause = {};
  double seconds = 0;
};

struct LocalizeSummary {
  // This counts the images of the model's largest piece.
  std::size_t images = 0;
  std::vector<LocalizedPhoto> photos;
  std::string device;
  double seconds = 0;
};

}  // namespace tiepoint
