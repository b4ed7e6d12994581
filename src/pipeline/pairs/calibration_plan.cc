#include "pipeline/pairs/calibration_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "geometry/calibration.h"

namespace tiepoint {
namespace {

constexpr std::size_t kSampledPairs = 192;  // Matched first; in a survey most do not overlap.
constexpr std::size_t kUsedPairs = 32;
constexpr std::size_t kAmpleMatches = 200;
constexpr double kAmpleMotion = 0.15;  // Of the width.
constexpr std::size_t kFarthestStep = 16;

// From 0 to 1: a pair says much about a lens if it has many matches and they move far.
double Promise(Job& job, const PairTask& task) {
  const std::size_t count = std::min(task.matches.size(), kAmpleMatches);
  if (count == 0) return 0;
  const auto first = job.features.KeypointsOf(task.first);
  const auto second = job.features.KeypointsOf(task.second);
  std::vector<float> motions(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Keypoint& from = first->points.at(task.matches[i].first);
    const Keypoint& to = second->points.at(task.matches[i].second);
    motions[i] = std::fmax(0.0f, std::hypot(to.x - from.x, to.y - from.y));
  }
  const auto median = motions.begin() + std::ssize(motions) / 2;
  std::ranges::nth_element(motions, median);
  const double ample_motion = kAmpleMotion * job.scene.CameraOf(task.first).width;
  return std::min(1.0, *median / ample_motion) * count / kAmpleMatches;
}

// Of all that a sample is drawn from, and not of the sample, which a later release may draw
// otherwise.
template <class StepOf>
Hash HashOfPairs(const std::vector<PairTask*>& tasks, const StepOf& step_of) {
  std::vector<Hash> pairs(tasks.size());
  std::ranges::transform(tasks, pairs.begin(), [&](const PairTask* task) {
    return HashOf(task->features, step_of(task));
  });
  std::ranges::sort(pairs);
  return HashOf(pairs);
}

// A calibration stands while some photos come and go, and so spares the geometry of all the others.
bool IsDue(const Job& job, const CameraRecord& record, const CalibrationPlan& plan) {
  if (job.request.recalibrate || !record.calibration_recipe ||
      !job.recipes.calibration.Accepts(*record.calibration_recipe)) {
    return true;
  }
  const std::vector<Hash>& then = record.calibrated_photos;
  if (then.empty() || then == plan.photos) return plan.pairs_hash != record.pairs_hash;
  std::vector<Hash> remaining;
  std::ranges::set_intersection(then, plan.photos, std::back_inserter(remaining));
  return plan.photos.size() >= 2 * then.size() || 2 * remaining.size() <= then.size();
}

}  // namespace

std::vector<CalibrationPlan> PlanCalibrations(const Job& job, std::span<PairTask> tasks) {
  std::map<CameraId, CalibrationPlan> by_camera;
  std::map<ImageId, int> places;  // In name order among the camera's images.
  for (const ImageId id : job.scene.ImagesWithFeatures()) {
    const ImageRecord& image = job.scene.images.at(id);
    std::vector<Hash>& photos = by_camera[image.camera].photos;
    places[id] = static_cast<int>(photos.size());
    photos.push_back(image.origin ? image.origin->content_hash : 0);
  }
  const std::optional<std::vector<ImagePair>>& first_round = job.scene.first_round;
  for (PairTask& task : tasks) {
    if (first_round && !std::ranges::binary_search(*first_round, task.stored_pair())) continue;
    const CameraId camera = job.scene.images.at(task.first).camera;
    if (camera == job.scene.images.at(task.second).camera) by_camera[camera].pairs.push_back(&task);
  }
  const auto step_of = [&](const PairTask* task) -> std::uint64_t {
    return std::abs(places[task->first] - places[task->second]);
  };
  // Neighbours by name overlap, and in a video only those some frames apart have a baseline.
  const auto preference = [&](const PairTask* task) {
    const std::size_t step = step_of(task);
    return std::pair(step <= kFarthestStep && std::has_single_bit(step) ? 0 : step, task->features);
  };

  std::vector<CalibrationPlan> plans;
  for (auto& [camera, plan] : by_camera) {
    const CameraRecord& record = job.scene.cameras.at(camera);
    if (record.foreign || record.prior_source == FocalSource::kUser) continue;
    // With no pairs, all that there can be to do is to go back to the prior.
    if (plan.pairs.empty() && !record.calibration_recipe) continue;
    std::ranges::sort(plan.photos);
    plan.pairs_hash = HashOfPairs(plan.pairs, step_of);
    if (!IsDue(job, record, plan)) continue;
    std::vector<std::pair<std::pair<std::size_t, Hash>, PairTask*>> ranked;
    ranked.reserve(plan.pairs.size());
    for (PairTask* task : plan.pairs) ranked.emplace_back(preference(task), task);
    const std::size_t count = std::min(ranked.size(), kSampledPairs);
    std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count));
    plan.camera = camera;
    plan.pairs.resize(count);
    for (std::size_t i = 0; i < count; ++i) plan.pairs[i] = ranked[i].second;
    plans.push_back(std::move(plan));
  }
  return plans;
}

void CalibrateAndStore(Job& job, const CalibrationPlan& plan) {
  std::map<const PairTask*, double> promise;
  for (const PairTask* task : plan.pairs) promise[task] = Promise(job, *task);
  std::vector<PairTask*> used = plan.pairs;
  std::ranges::stable_sort(used, std::greater(),
                           [&](const PairTask* task) { return promise[task]; });
  used.resize(std::min(used.size(), kUsedPairs));
  std::vector<CalibrationPair> pairs;
  pairs.reserve(used.size());
  std::vector<std::shared_ptr<const View>> held;
  const auto view_of = [&](ImageId id) { return *held.emplace_back(job.features.ViewOf(id)); };
  for (const PairTask* task : used) {
    pairs.push_back(
        {view_of(task->first), view_of(task->second), task->matches, OptionsFor(job, *task)});
  }

  CameraRecord& record = job.scene.cameras.at(plan.camera);
  Camera prior = record.camera;
  prior.params = record.prior_params;
  prior.focal_known = record.prior_source != FocalSource::kGuess;
  const Calibration found = Calibrate(prior, pairs, job.threads);
  if (found.focal_from_matches && prior.focal_known) {
    job.progress.Notice(fmt::format("camera {}: EXIF says {:.0f} px, but the matches say {:.0f} px",
                                    plan.camera, MeanFocal(prior), MeanFocal(found.camera)));
  }
  record.camera = found.camera;
  record.focal_source = found.focal_from_matches ? FocalSource::kMatches : record.prior_source;
  record.calibration_recipe = job.recipes.calibration.id();
  record.calibrated_photos = found.had_enough_pairs ? plan.photos : std::vector<Hash>();
  record.pairs_hash = plan.pairs_hash;
  job.writer.Post([id = plan.camera, record](Connection& db) { WriteCamera(db, id, record); });
}

}  // namespace tiepoint
