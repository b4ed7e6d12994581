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

}  // namespace

Hash VerificationInputs(const Scene& scene, const PairTask& task) {
  return HashOf(task.features, HashOfCamera(scene.CameraOf(task.first)),
                HashOfCamera(scene.CameraOf(task.second)));
}

VerifyOptions OptionsFor(const Job& job, const PairTask& task) {
  VerifyOptions options = job.settings.verify;
  options.seed = HashOf(options.seed, task.features);
  return options;
}

PairVerifier::PairVerifier(Job& job, Matcher* matcher) : job_(job), matcher_(matcher) {
  if (!job.settings.guided) return;
  guided_features_.emplace(*matcher, job.features, [&job](ImageId id) {
    return UndistortedPoints(job.features.ViewOf(job.scene, id));
  });
}

void PairVerifier::VerifyAndStore(PairTask task) {
  const View first = job_.features.ViewOf(job_.scene, task.first);
  const View second = job_.features.ViewOf(job_.scene, task.second);
  Verification result = job_.timeline.Time(
      "verify", [&] { return VerifyPair(first, second, task.matches, OptionsFor(job_, task)); });
  if (job_.settings.guided && result.outcome == PairOutcome::kVerified) {
    job_.timeline.Time("guided", [&] { AddGuidedMatches(task, first, second, result); });
  }
  Store(std::move(task), std::move(result));
}

void PairVerifier::AddGuidedMatches(const PairTask& task, const View& first, const View& second,
                                    Verification& result) {
  if (!guided_features_ || !first.shapes_known || !second.shapes_known) return;
  const VerifyOptions options = OptionsFor(job_, task);
  const Guide guide = ToGuide(GuidanceFrom(first, second, result.geometry, options));
  const MatchJob match_job{guided_features_->Of(task.first), guided_features_->Of(task.second),
                           &guide};
  AcceptGuidedMatches(first, second, matcher_->Match({&match_job, 1})[0], options, result);
}

void PairVerifier::Store(PairTask task, Verification result) const {
  PairRecord& record = *task.record;
  const bool had_results = record.match_count || record.inlier_count || record.outcome;
  const Provenance matched{job_.recipes.matching.id(), task.features};
  const Provenance verified{job_.recipes.verification.id(), VerificationInputs(job_.scene, task)};
  if (task.needs_matching) {
    record.match_count = task.matches.size();
    record.matched = matched;
  }
  record.inlier_count = result.geometry.inliers.size();
  record.verified = verified;
  record.outcome = result.outcome;
  record.counts = result.counts;

  const std::size_t bytes = (task.matches.size() + result.geometry.inliers.size()) * sizeof(Match);
  result.geometry = task.Reordered(std::move(result.geometry));
  task.matches = task.Reordered(std::move(task.matches));
  job_.Write(
      [task = std::move(task), result = std::move(result), had_results, matched,
       verified](Connection& db) {
        const ImagePair pair = task.stored_pair();
        if (task.needs_matching) {
          if (had_results) ClearPair(db, pair);
          WriteMatches(db, pair, task.matches, matched);
        }
        WriteGeometry(db, pair, result.geometry, result.outcome, result.counts, verified);
      },
      bytes);
}

}  // namespace tiepoint
