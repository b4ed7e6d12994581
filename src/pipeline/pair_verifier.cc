#include "pipeline/pair_verifier.h"

#include <algorithm>

#include "geometry/guided.h"

namespace tiepoint {
namespace {

Guide ToGuide(const GuidingGeometry& geometry) {
  Guide guide;
  const bool epipolar = geometry.kind == ErrorKind::kEpipolar;
  std::ranges::copy(geometry.matrix, (epipolar ? guide.fundamental : guide.homography).begin());
  (epipolar ? guide.max_epipolar_error : guide.max_transfer_error) =
      static_cast<float>(geometry.max_error_px);
  return guide;
}

}  // namespace

std::vector<Point> UndistortedPoints(const View& view) {
  const Lens lens(*view.camera);
  std::vector<Point> points;
  points.reserve(view.keypoints.size());
  for (const Keypoint& keypoint : view.keypoints) {
    const Eigen::Vector2f point = lens.Undistort({keypoint.x, keypoint.y}).cast<float>();
    points.push_back({point.x(), point.y()});
  }
  return points;
}

Hash VerificationInputs(const Scene& scene, const PairTask& task) {
  // A new name can turn a pair of identical photos round.
  return HashOf(task.features, task.identical && task.first < task.second,
                HashOfCamera(scene.CameraOf(task.first)),
                HashOfCamera(scene.CameraOf(task.second)));
}

VerifyOptions OptionsFor(const Job& job, const PairTask& task) {
  VerifyOptions options = job.settings.verify;
  options.seed = HashOf(options.seed, task.features);
  return options;
}

bool MayBeGuided(const Job& job, const PairTask& task) {
  const auto type_of = [&](ImageId id) { return job.scene.images.at(id).feature_type; };
  return job.settings.guided && job.features.ViewOf(job.scene, task.first).shapes_known &&
         job.features.ViewOf(job.scene, task.second).shapes_known &&
         type_of(task.first) == type_of(task.second);
}

DatabaseWriter::Task TakeRawMatches(const Job& job, PairTask& task) {
  const PairRecord before = std::exchange(*task.record, {});
  task.record->match_count = task.matches.size();
  task.record->matched = {job.recipes.matching.id(), task.features};
  task.needs_matching = false;
  return
      [pair = task.stored_pair(), matches = task.Reordered(task.matches),
       matched = task.record->matched,
       had_results = before.match_count || before.inlier_count || before.outcome](Connection& db) {
        if (had_results) ClearPair(db, pair);
        WriteMatches(db, pair, matches, matched);
      };
}

void PairVerifier::Take(PairTask task) {
  const View first = ViewOf(task.first);
  const View second = ViewOf(task.second);
  Verification result = job_.timeline.Time(
      "verify", [&] { return VerifyPair(first, second, task.matches, OptionsFor(job_, task)); });
  if (result.outcome != PairOutcome::kVerified || !MayBeGuided(job_, task)) {
    return Store(std::move(task), std::move(result));
  }
  waiting_.push_back({std::move(task), std::move(result)});
  if (waiting_.size() == guided_pairs_) Finish();
}

void PairVerifier::Finish() {
  if (waiting_.empty()) return;
  const std::vector<Matches> guided = job_.timeline.Time("guided", [&] { return MatchWaiting(); });
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    Verified& pair = waiting_[i];
    job_.timeline.Time("refit", [&] {
      AcceptGuidedMatches(ViewOf(pair.task.first), ViewOf(pair.task.second), guided[i],
                          OptionsFor(job_, pair.task), pair.result);
    });
    Store(std::move(pair.task), std::move(pair.result));
  }
  waiting_.clear();
}

std::vector<Matches> PairVerifier::MatchWaiting() const {
  std::vector<Guide> guides(waiting_.size());
  std::vector<PairToMatch> jobs(waiting_.size());
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    const auto& [task, result] = waiting_[i];
    guides[i] = ToGuide(GuidanceFrom(ViewOf(task.first), ViewOf(task.second), result.geometry,
                                     job_.settings.verify));
    jobs[i] = {task.first, task.second, &guides[i]};
  }
  return matcher_->Match(jobs);
}

void PairVerifier::Store(PairTask task, Verification result) const {
  DatabaseWriter::Task store_matches = task.needs_matching ? TakeRawMatches(job_, task) : nullptr;
  const Provenance verified{job_.recipes.verification.id(), VerificationInputs(job_.scene, task)};
  PairRecord& record = *task.record;
  record.inlier_count = result.geometry.inliers.size();
  record.verified = verified;
  record.outcome = result.outcome;
  record.counts = result.counts;

  const std::size_t bytes = (task.matches.size() + result.geometry.inliers.size()) * sizeof(Match);
  result.geometry = task.Reordered(std::move(result.geometry));
  job_.writer.Post(
      [pair = task.stored_pair(), store_matches = std::move(store_matches),
       result = std::move(result), verified](Connection& db) {
        if (store_matches) store_matches(db);
        WriteGeometry(db, pair, result.geometry, result.outcome, result.counts, verified);
      },
      bytes, "verify");
  job_.progress.Step();
}

}  // namespace tiepoint
