// The most trusted pairs form a spanning tree, and triangles then confirm most of the others. What
// is left are the closures, which join places that no other pairs do. Only for those is a model
// built, which tells the true loops from the look-alikes.
//
// One pair with some false matches can confirm a false pair, and that one all its like. So a model
// rests on the core alone, which is the tree and the pairs next to it, and it judges all but the
// tree's.

#include "multiview/look_alikes/look_alikes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/disjoint_sets.h"
#include "base/openmp_for.h"
#include "base/workers.h"
#include "multiview/look_alikes/disputes.h"
#include "multiview/look_alikes/triplet_check.h"

namespace tiepoint {
namespace {

// A pair of the core closes a triangle of the tree, or has this share of the inliers that the
// strongest pair of one of its images has.
constexpr double kMinShareOfInliersInCore = 0.4;
// A closure needs this many inliers, and this share in the same sense, or else it could not fold a
// model and is not worth one of its own.
constexpr std::size_t kMinInliersOfClosure = 30;
constexpr double kMinShareOfInliersOfClosure = 0.05;
// Less mismatch than this, in cells, is no sign of a second copy.
constexpr double kMinMismatchOfSuspect = 2;
// A longer cycle would take too long to align, and drift too far to judge.
constexpr std::size_t kMaxPairsOnPath = 400;
// The number of models is at most the first of these, and one more for so many images.
constexpr std::size_t kMaxOpenModels = 8;
constexpr std::size_t kImagesPerFurtherOpenModel = 100;

enum class Standing : std::uint8_t { kUnjudged, kHarmless, kAccepted, kDisputed, kRejected };

class LookAlikeSearch {
 public:
  LookAlikeSearch(const MatchGraph& graph, const LookAlikeContext& context,
                  const AlignmentRuntime& runtime)
      : graph_(graph),
        context_(context),
        runtime_(runtime),
        most_inliers_(graph.MostUnguidedInliersByImage()),
        evidence_(MeasurePairEvidence(graph, runtime.threads)),
        trust_(MeasureTrust(graph, evidence_, context.places)),
        triplets_(graph, evidence_, runtime.threads),
        standings_(trust_.size(), Standing::kUnjudged),
        core_(graph),
        inner_core_(graph),
        components_(graph.image_count()) {}

  LookAlikes Run() {
    GrowTree();
    GrowCore();
    BelievedGraph believed = core_;
    const std::size_t max_models =
        kMaxOpenModels + graph_.image_count() / kImagesPerFurtherOpenModel;
    for (std::size_t models = 0;;) {
      runtime_.ThrowIfStopped();
      triplets_.BelieveConfirmed(closures_, believed);
      if (models > 0) RejectSuspectsLikeRejected(believed);
      std::vector<std::size_t> leaders = MostTrustedSuspectOfEachComponent(believed);
      leaders.resize(std::min(leaders.size(), max_models - models));
      if (leaders.empty()) break;
      JudgePairsAround(leaders, believed);
      models += leaders.size();
    }
    for (const std::size_t pair : closures_) {
      if (IsSuspect(pair, believed)) AcceptUnjudged(pair, believed);
    }
    DisputeClosureThatNothingElseDoubts(believed);
    return {PairsThatAre(Standing::kRejected), DisputedPairs()};
  }

 private:
  const MatchedPair& PairAt(std::size_t index) const { return graph_.pairs()[index]; }

  double ShareOfInliers(std::size_t index) const {
    const MatchedPair& pair = PairAt(index);
    return static_cast<double>(pair.unguided_count) /
           std::min(most_inliers_[pair.first], most_inliers_[pair.second]);
  }

  void SortByTrust(std::vector<std::size_t>& pairs) const {
    std::ranges::stable_sort(pairs, std::greater(),
                             [&](std::size_t pair) { return trust_[pair].score; });
  }

  void GrowTree() {
    closures_.resize(trust_.size());
    std::iota(closures_.begin(), closures_.end(), 0);
    for (const std::size_t pair : closures_) {
      if (!context_.is_certain(PairAt(pair))) continue;
      trust_[pair].score = std::numeric_limits<double>::infinity();
      standings_[pair] = Standing::kAccepted;
    }
    SortByTrust(closures_);
    for (const std::size_t pair : closures_) {
      if (components_.Join(PairAt(pair).first, PairAt(pair).second)) {
        tree_.push_back(pair);
        standings_[pair] = Standing::kAccepted;
      }
      if (standings_[pair] == Standing::kAccepted) core_.Add(pair);
    }
    ForgetJudgedClosures();
  }

  // The core reaches far in a dense video, whose neighbouring frames alone have too little
  // parallax.
  void GrowCore() {
    triplets_.BelieveConfirmed(closures_, core_, 1);
    inner_core_ = core_;
    std::vector<std::size_t> strong = closures_;
    std::erase_if(
        strong, [&](std::size_t pair) { return ShareOfInliers(pair) < kMinShareOfInliersInCore; });
    std::vector<std::size_t> added = triplets_.BelieveConfirmed(strong, core_);
    std::ranges::sort(added);
    std::erase_if(closures_,
                  [&](std::size_t pair) { return std::ranges::binary_search(added, pair); });
  }

  bool IsJudged(std::size_t pair) const {
    return standings_[pair] != Standing::kUnjudged && standings_[pair] != Standing::kHarmless;
  }

  void ForgetJudgedClosures() {
    std::erase_if(closures_, [&](std::size_t pair) { return IsJudged(pair); });
  }

  // Tells whether the motions along the believed path lead where a closure's matches do. Returns
  // nothing if a spherical photo leaves that open.
  std::optional<bool> FollowsBelievedPath(const MatchedPair& closure,
                                          const BelievedGraph& believed) const {
    CellMotion motion = CellMotion::Identity();
    std::uint32_t image = closure.first;
    for (const std::size_t step : believed.PathAcross(closure)) {
      const bool is_forwards = PairAt(step).first == image;
      const std::optional<CellMotion>& forwards = evidence_[step].main_motion;
      if (!forwards) return std::nullopt;
      motion = (is_forwards ? *forwards : forwards->inverse()) * motion;
      image = is_forwards ? PairAt(step).second : PairAt(step).first;
    }
    const std::vector<CellMatch> sample = SampleCellMatches(graph_, closure);
    const std::size_t strays =
        std::ranges::count_if(sample, [&](CellMatch match) { return IsStray(motion, match); });
    return !AreStraysSubstantial(strays, sample.size());
  }

  // Tells whether a closure could fold a model, and something speaks against it. One that is not
  // suspect is not looked at again.
  bool IsSuspect(std::size_t index, const BelievedGraph& believed) {
    const MatchedPair& closure = PairAt(index);
    if (standings_[index] == Standing::kHarmless || closure.unguided_count < kMinInliersOfClosure ||
        ShareOfInliers(index) < kMinShareOfInliersOfClosure)
      return false;
    const bool is_doubted =
        !trust_[index].is_nearby &&
        (trust_[index].is_distant || evidence_[index].mismatch >= kMinMismatchOfSuspect);
    if (triplets_.IsRefuted(index, believed) ||
        (is_doubted && !FollowsBelievedPath(closure, believed).value_or(false)))
      return true;
    standings_[index] = Standing::kHarmless;
    return false;
  }

  std::vector<std::size_t> MostTrustedSuspectOfEachComponent(const BelievedGraph& believed) {
    std::vector<std::size_t> suspects;
    std::vector<bool> has_suspect(graph_.image_count());
    for (const std::size_t pair : closures_) {
      const std::size_t component = components_.Root(PairAt(pair).first);
      if (has_suspect[component] || !IsSuspect(pair, believed)) continue;
      has_suspect[component] = true;
      suspects.push_back(pair);
    }
    return suspects;
  }

  // Returns nothing if the closure's cycle is too long.
  std::unique_ptr<OpenModel> ModelFrom(const BelievedGraph& pairs, std::size_t closure,
                                       int threads) const {
    const std::vector<std::size_t> path = pairs.PathAcross(PairAt(closure));
    if (path.size() > kMaxPairsOnPath) return nullptr;
    return std::make_unique<OpenModel>(
        graph_, evidence_, pairs.SubgraphAround(path), context_.load_scene,
        AlignmentRuntime{.threads = threads, .timeline = runtime_.timeline, .stop = runtime_.stop});
  }

  // A model that contradicts the tree has been folded by false pairs in the core, and the inner
  // core then gets its turn.
  std::unique_ptr<OpenModel> ModelAround(std::size_t closure, int threads) const {
    const auto count_contradictions = [&](const OpenModel& model) {
      return std::ranges::count_if(tree_, [&](std::size_t pair) {
        return model.CanJudge(pair) && model.ContradictsMainMotion(pair);
      });
    };
    std::unique_ptr<OpenModel> model = ModelFrom(core_, closure, threads);
    const std::ptrdiff_t contradictions = model ? count_contradictions(*model) : 0;
    if (contradictions == 0) return model;
    std::unique_ptr<OpenModel> inner = ModelFrom(inner_core_, closure, threads);
    if (inner && inner->CanJudge(closure) && count_contradictions(*inner) < contradictions)
      return inner;
    return model;
  }

  // In a scene that repeats in every detail, a cycle may fail to close although nothing tells which
  // of its pairs is false. One model is spent on noticing that, and it rejects nothing.
  void DisputeClosureThatNothingElseDoubts(const BelievedGraph& believed) {
    const auto closure = std::ranges::find_if(closures_, [&](std::size_t pair) {
      return standings_[pair] == Standing::kHarmless && !trust_[pair].is_nearby &&
             !FollowsBelievedPath(PairAt(pair), believed).value_or(true);
    });
    if (closure == closures_.end()) return;
    const std::unique_ptr<OpenModel> model = ModelAround(*closure, runtime_.threads);
    if (model && model->CanJudge(*closure) && model->Contradicts(*closure))
      standings_[*closure] = Standing::kDisputed;
  }

  void JudgePairsBy(const OpenModel& model, const BelievedGraph& believed) {
    OpenMpParallelFor(standings_.size(), runtime_.threads, [&](std::size_t pair) {
      if (IsJudged(pair) || !model.CanJudge(pair)) return;
      standings_[pair] = model.Contradicts(pair) ? Standing::kRejected : Standing::kAccepted;
    });
    // Another model of the same images would fail to place them too.
    for (const std::size_t pair : closures_) {
      if (!IsJudged(pair) && model.Covers(pair) && IsSuspect(pair, believed))
        AcceptUnjudged(pair, believed);
    }
  }

  // Judges every pair that the models of the leaders' cycles can. A small model cannot keep many
  // threads busy, so they are built side by side.
  void JudgePairsAround(std::span<const std::size_t> leaders, BelievedGraph& believed) {
    std::vector<std::unique_ptr<OpenModel>> models(leaders.size());
    const int threads_per_model = std::max(1, runtime_.threads / static_cast<int>(leaders.size()));
    ParallelFor(leaders.size(), runtime_.threads,
                [&](std::size_t i) { models[i] = ModelAround(leaders[i], threads_per_model); });
    for (std::size_t i = 0; i < leaders.size(); ++i) {
      if (models[i]) JudgePairsBy(*models[i], believed);
      if (!IsJudged(leaders[i])) AcceptUnjudged(leaders[i], believed);
    }
    for (const std::size_t pair : closures_) {
      if (standings_[pair] == Standing::kAccepted) believed.Add(pair);
    }
    for (const std::size_t pair : PairsThatAre(Standing::kRejected)) {
      core_.Remove(pair);
      inner_core_.Remove(pair);
      believed.Remove(pair);
    }
    ForgetJudgedClosures();
  }

  // Rejects the suspects that rejected pairs confirm, which spares them a model.
  void RejectSuspectsLikeRejected(BelievedGraph folded) {
    std::vector<std::size_t> suspects = closures_;
    std::erase_if(suspects, [&](std::size_t pair) { return !IsSuspect(pair, folded); });
    for (const std::size_t pair : PairsThatAre(Standing::kRejected)) folded.Add(pair);
    for (const std::size_t pair : triplets_.BelieveConfirmed(suspects, folded))
      standings_[pair] = Standing::kRejected;
    ForgetJudgedClosures();
  }

  // A suspect that no model can judge, as in a pure rotation, has the benefit of the doubt.
  void AcceptUnjudged(std::size_t suspect, const BelievedGraph& believed) {
    standings_[suspect] =
        triplets_.IsRefuted(suspect, believed) ? Standing::kDisputed : Standing::kAccepted;
  }

  std::vector<std::size_t> PairsThatAre(Standing standing) const {
    std::vector<std::size_t> pairs;
    for (std::size_t pair = 0; pair < standings_.size(); ++pair) {
      if (standings_[pair] == standing) pairs.push_back(pair);
    }
    return pairs;
  }

  std::vector<std::size_t> DisputedPairs() const {
    std::vector<std::size_t> rejected = PairsThatAre(Standing::kRejected);
    SortByTrust(rejected);
    std::vector<std::size_t> disputed =
        FindPairsWithCloseRivals(graph_, evidence_, trust_, tree_, rejected);
    std::ranges::copy(PairsThatAre(Standing::kDisputed), std::back_inserter(disputed));
    std::ranges::sort(disputed);
    return disputed;
  }

  const MatchGraph& graph_;
  const LookAlikeContext& context_;
  const AlignmentRuntime& runtime_;
  std::vector<std::size_t> most_inliers_;
  std::vector<PairEvidence> evidence_;
  std::vector<PairTrust> trust_;
  TripletCheck triplets_;
  std::vector<Standing> standings_;
  BelievedGraph core_;
  // This has the tree, and the pairs that close its triangles.
  BelievedGraph inner_core_;
  DisjointSets components_;
  // These two have the most trusted pair first.
  std::vector<std::size_t> tree_;
  std::vector<std::size_t> closures_;
};

}  // namespace

LookAlikes FindLookAlikes(const MatchGraph& graph, const LookAlikeContext& context,
                          const AlignmentRuntime& runtime) {
  return LookAlikeSearch(graph, context, runtime).Run();
}

}  // namespace tiepoint
