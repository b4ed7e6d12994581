#include "pipeline/pairs/pair_verifier.h"

#include <algorithm>
#include <cmath>

#include "pipeline/pairs/guidance.h"
#include "pipeline/pairs/pair_store.h"

namespace tiepoint {
namespace {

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

// Copies of a photo share the first's, since two focal lengths would pass for a step towards a
// wall.
CameraId SecondCameraOf(const Scene& scene, const PairTask& task) {
  const ImageRecord& first = scene.images.at(task.first);
  const ImageRecord& second = scene.images.at(task.second);
  const bool same_file = first.origin && second.origin && first.origin->content_hash != 0 &&
                         first.origin->content_hash == second.origin->content_hash;
  // Another program's features may be one grid for all photos, with no descriptors.
  const bool same_pixels = task.identical && !first.HasForeignFeatures();
  return same_file || same_pixels ? first.camera : second.camera;
}

}  // namespace

void PairVerifier::Take(PairTask task) {
  Verified pair{std::move(task), {}, {}, {}};
  job_.timeline.Wait("verify", [&] {
    pair.first = job_.features.ViewOf(pair.task.first);
    pair.second = job_.features.ViewOf(pair.task.second, SecondCameraOf(job_.scene, pair.task));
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
