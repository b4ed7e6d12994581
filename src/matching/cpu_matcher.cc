#include <algorithm>
#include <numeric>

#include "matching/acceptance.h"
#include "matching/backends.h"
#include "matching/cpu_search.h"

namespace tiepoint {
namespace {

struct CpuSet final : FeatureSet {
  std::span<const Descriptor> descriptors;
  std::vector<Point> points;
};

// A plain job must not look at the points, which another thread may be placing.
CpuFeatures FeaturesOf(const FeatureSet* features, const Guide* guide) {
  const auto& set = dynamic_cast<const CpuSet&>(*features);
  if (guide == nullptr) return {set.descriptors, {}};
  RequirePoints(set.descriptors.size(), set.points.size());
  return {set.descriptors, set.points};
}

class CpuMatcher final : public Matcher {
 public:
  CpuMatcher(const MatchOptions& options, int threads, InstructionSet set)
      : acceptance_(options), threads_(threads), set_(set) {}

  std::unique_ptr<FeatureSet> Load(std::span<const Descriptor> descriptors) override {
    auto set = std::make_unique<CpuSet>();
    set->descriptors = descriptors;
    return set;
  }

  void Place(FeatureSet& features, std::span<const Point> points) override {
    auto& set = dynamic_cast<CpuSet&>(features);
    RequirePoints(set.descriptors.size(), points.size());
    set.points.assign(points.begin(), points.end());
  }

  std::vector<Matches> Match(std::span<const MatchJob> jobs) override {
    std::vector<Matches> results;
    results.reserve(jobs.size());
    for (const MatchJob& job : jobs) {
      results.push_back(MatchPair(FeaturesOf(job.first, job.guide),
                                  FeaturesOf(job.second, job.guide), job.guide));
    }
    return results;
  }

 private:
  Matches MatchPair(const CpuFeatures& first, const CpuFeatures& second, const Guide* guide) const {
    std::vector<std::uint32_t> chosen(first.descriptors.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    const std::vector<Neighbours> forward = Nearest(first, chosen, *SearchOf(second, guide, true));
    std::vector<ScoredMatch> passed;
    chosen.clear();
    for (std::uint32_t i = 0; i < forward.size(); ++i) {
      if (!Accepts(forward[i])) continue;
      passed.push_back({{i, forward[i].index}, forward[i].best, forward[i].runner_up});
      chosen.push_back(forward[i].index);
    }
    if (passed.empty() || !acceptance_.cross_check()) return acceptance_.Rank(passed);

    const std::vector<Neighbours> reverse = Nearest(second, chosen, *SearchOf(first, guide, false));
    std::vector<ScoredMatch> mutual;
    for (std::size_t i = 0; i < passed.size(); ++i) {
      if (Accepts(reverse[i]) && reverse[i].index == passed[i].match.first) {
        mutual.push_back(passed[i]);
      }
    }
    return acceptance_.Rank(mutual);
  }

  bool Accepts(const Neighbours& found) const {
    return Passes(acceptance_.runner_up_limits().data(), found.best, found.runner_up);
  }

  std::unique_ptr<CpuSearch> SearchOf(const CpuFeatures& targets, const Guide* guide,
                                      bool forward) const {
    if (guide != nullptr) return MakeGuidedSearch(targets, *guide, forward, set_);
#ifdef __x86_64__
    if (set_ == InstructionSet::kAvx2) return MakeScreenedSearch(targets);
#endif
    return MakeTileSearch(targets, set_);
  }

  std::vector<Neighbours> Nearest(const CpuFeatures& queries, std::span<const std::uint32_t> chosen,
                                  const CpuSearch& search) const {
    std::vector<Neighbours> found(chosen.size());
#pragma omp parallel for num_threads(threads_) schedule(dynamic)
    for (std::size_t at = 0; at < chosen.size(); at += kPanelQueries) {
      const std::size_t count = std::min<std::size_t>(kPanelQueries, chosen.size() - at);
      search.Find(queries, chosen.subspan(at, count), &found[at]);
    }
    return found;
  }

  Acceptance acceptance_;
  int threads_;
  InstructionSet set_;
};

}  // namespace

std::unique_ptr<Matcher> MakeCpuMatcher(const MatchOptions& options, int threads,
                                        InstructionSet set) {
  return std::make_unique<CpuMatcher>(options, threads, set);
}

}  // namespace tiepoint
