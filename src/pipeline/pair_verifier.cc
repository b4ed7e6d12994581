#include "pipeline/pair_verifier.h"

#include <algorithm>
#include <cmath>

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

std::uint64_t CellsHolding(const Matches& inliers, std::uint32_t Match::* side, const View& view) {
  constexpr int kAcross = 8;
  const auto cell = [](float at, int size) {
    return static_cast<int>(std::fmin(std::fmax(at * kAcross / size, 0.0f), kAcross - 1.0f));
  };
  std::uint64_t cells = 0;
  for (const Match& match : inliers) {
    const Keypoint& point = view.keypoints[match.*side];
    cells |= std::uint64_t{1} << (cell(point.y, view.camera->height) * kAcross +
                                  cell(point.x, view.camera->width));
  }
  return cells;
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
  const ImageRecord& first = job.scene.images.at(task.first);
  const ImageRecord& second = job.scene.images.at(task.second);
  const auto is_ours = [](const ImageRecord& image) {
    return image.origin && !image.origin->imported();
  };
  return job.settings.guided && is_ours(first) && is_ours(second) &&
         first.feature_type == second.feature_type;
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

void StoreVerified(Job& job, PairTask& task, PairResult result) {
  DatabaseWriter::Task store_matches = task.needs_matching ? TakeRawMatches(job, task) : nullptr;
  const Provenance verified{job.recipes.verification.id(), VerificationInputs(job.scene, task)};
  PairRecord& record = *task.record;
  record.inlier_count = result.geometry.inliers.size();
  record.verified = verified;
  record.outcome = result.outcome;
  record.counts = result.counts;
  record.cells = result.cells;

  const std::size_t bytes = (task.matches.size() + result.geometry.inliers.size()) * sizeof(Match);
  job.writer.Post(
      [pair = task.stored_pair(), store_matches = std::move(store_matches),
       result = std::move(result), verified](Connection& db) {
        if (store_matches) store_matches(db);
        WriteGeometry(db, pair, result.geometry, result.outcome, result.counts, verified,
                      result.cells);
      },
      bytes, "verify");
  job.progress.Step();
}

void PairVerifier::Take(PairTask task) {
  Verified pair{std::move(task), {}, {}, {}};
  job_.timeline.Wait("verify", [&] {
    pair.first = job_.features.ViewOf(pair.task.first);
    pair.second = job_.features.ViewOf(pair.task.second);
  });
  pair.result = job_.timeline.Time("verify", [&] {
    return VerifyPair(*pair.first, *pair.second, pair.task.matches, OptionsFor(job_, pair.task));
  });
  if (pair.result.outcome != PairOutcome::kVerified || !MayBeGuided(job_, pair.task) ||
      !pair.first->shapes_known || !pair.second->shapes_known) {
    return Store(std::move(pair));
  }
  waiting_.push_back(std::move(pair));
  if (waiting_.size() == guided_pairs_) Finish();
}

void PairVerifier::Finish() {
  if (waiting_.empty()) return;
  const std::vector<Matches> guided = job_.timeline.Time("guided", [&] { return MatchWaiting(); });
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    Verified& pair = waiting_[i];
    job_.timeline.Time("refit", [&] {
      AcceptGuidedMatches(*pair.first, *pair.second, guided[i], OptionsFor(job_, pair.task),
                          pair.result);
    });
    Store(std::move(pair));
  }
  waiting_.clear();
}

std::vector<Matches> PairVerifier::MatchWaiting() const {
  std::vector<Guide> guides(waiting_.size());
  std::vector<PairToMatch> jobs(waiting_.size());
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    const auto& [task, first, second, result] = waiting_[i];
    guides[i] = ToGuide(GuidanceFrom(*first, *second, result.geometry, job_.settings.verify));
    jobs[i] = {task.first, task.second, &guides[i]};
  }
  return matcher_->Match(jobs);
}

void PairVerifier::Store(Verified pair) const {
  auto& [task, first, second, result] = pair;
  InlierCells cells{CellsHolding(result.geometry.inliers, &Match::first, *first),
                    CellsHolding(result.geometry.inliers, &Match::second, *second)};
  if (task.first > task.second) std::swap(cells[0], cells[1]);
  StoreVerified(job_, task,
                {task.Reordered(std::move(result.geometry)), result.outcome, result.counts, cells});
}

}  // namespace tiepoint
