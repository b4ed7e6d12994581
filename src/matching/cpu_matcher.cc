#include <algorithm>
#include <numeric>

#include "matching/acceptance.h"
#include "matching/backends.h"
#include "matching/dot_tile.h"

namespace tiepoint {
namespace {

struct CpuSet final : FeatureSet {
  std::span<const Descriptor> descriptors;
  std::span<const Point> points;
};

struct Neighbours {
  std::int32_t best;
  std::int32_t runner_up;
  std::uint32_t index;
};

template <class T>
using PerQuery = std::array<T, kPanelQueries>;

// The masks say which queries of a panel may see a target: Target(t) returns a test of a lane.
struct NoMask {
  NoMask(const Guide* /*guide*/, const PerQuery<Point>& /*queries*/) {}
  TIEPOINT_INLINE static auto Target(const CpuSet& /*targets*/, std::size_t /*index*/) {
    return [](int /*lane*/) { return true; };
  }
};

class ForwardMask {
 public:
  ForwardMask(const Guide* guide, const PerQuery<Point>& queries) : guide_(*guide) {
    for (int q = 0; q < kPanelQueries; ++q) {
      const FirstTerms terms = TermsOfFirst(guide_, queries[q]);
      std::tie(a_[q], b_[q], c_[q], slack_[q], x_[q], y_[q]) =
          std::tie(terms.a, terms.b, terms.c, terms.slack, terms.x, terms.y);
    }
  }
  TIEPOINT_INLINE auto Target(const CpuSet& targets, std::size_t index) const {
    return [this, second = TermsOfSecond(guide_, targets.points[index])](int q) {
      return Allows(guide_, {a_[q], b_[q], c_[q], slack_[q], x_[q], y_[q]}, second);
    };
  }

 private:
  Guide guide_;
  PerQuery<float> a_, b_, c_, slack_, x_, y_;
};

class ReverseMask {
 public:
  ReverseMask(const Guide* guide, const PerQuery<Point>& queries) : guide_(*guide) {
    for (int q = 0; q < kPanelQueries; ++q) {
      const SecondTerms terms = TermsOfSecond(guide_, queries[q]);
      std::tie(x_[q], y_[q], slack_[q]) = std::tie(terms.x, terms.y, terms.slack);
    }
  }
  TIEPOINT_INLINE auto Target(const CpuSet& targets, std::size_t index) const {
    return [this, first = TermsOfFirst(guide_, targets.points[index])](int q) {
      return Allows(guide_, first, {x_[q], y_[q], slack_[q]});
    };
  }

 private:
  Guide guide_;
  PerQuery<float> x_, y_, slack_;
};

// The two nearest of one set's features to chosen features of another.
class Search {
 public:
  Search(const DotKernel& kernel, const CpuSet& queries, const CpuSet& targets, const Guide* guide)
      : kernel_(kernel),
        queries_(queries),
        targets_(targets),
        guide_(guide),
        encoded_(RoundUp<std::size_t>(targets.descriptors.size(), kBlockTargets) * kernel.words) {
    for (std::size_t t = 0; t < targets.descriptors.size(); ++t) {
      kernel.Encode(targets.descriptors[t], true, &encoded_[t * kernel.words]);
    }
  }

  // For up to kPanelQueries queries.
  template <class Mask>
  TIEPOINT_INLINE void Panel(std::span<const std::uint32_t> chosen, Neighbours* out) const {
    alignas(64) std::array<PanelWords, kDescriptorSize / 2> panel{};
    PerQuery<std::int32_t> missing{};
    PerQuery<Point> points{};
    for (std::size_t q = 0; q < chosen.size(); ++q) {
      const Descriptor& query = queries_.descriptors[chosen[q]];
      std::array<Word, kDescriptorSize / 2> words;
      kernel_.Encode(query, false, words.data());
      for (int w = 0; w < kernel_.words; ++w) panel[w][q] = words[w];
      if (kernel_.signed_targets) missing[q] = 128 * std::accumulate(query.begin(), query.end(), 0);
      if (guide_ != nullptr) points[q] = queries_.points[chosen[q]];
    }

    const Mask mask(guide_, points);
    PerQuery<std::int32_t> best{};
    PerQuery<std::int32_t> runner_up{};
    PerQuery<std::uint32_t> index{};
    alignas(64) DotTile dots;
    const auto count = static_cast<std::uint32_t>(targets_.descriptors.size());
    for (std::uint32_t block = 0; block < count; block += kBlockTargets) {
      kernel_.multiply(panel.data(), &encoded_[std::size_t{block} * kernel_.words], dots);
      for (std::uint32_t t = block; t < std::min(block + kBlockTargets, count); ++t) {
        const auto allowed = mask.Target(targets_, t);
#pragma GCC unroll 1
        for (int q = 0; q < kPanelQueries; ++q) {
          const std::int32_t product = dots[t - block][q] + missing[q];
          const std::int32_t dot = allowed(q) ? product : 0;
          const std::uint32_t kept = index[q];
          index[q] = dot > best[q] ? t : kept;
          runner_up[q] = Max(runner_up[q], Min(best[q], dot));
          best[q] = Max(best[q], dot);
        }
      }
    }
    for (std::size_t q = 0; q < chosen.size(); ++q) out[q] = {best[q], runner_up[q], index[q]};
  }

 private:
  const DotKernel& kernel_;
  const CpuSet& queries_;
  const CpuSet& targets_;
  const Guide* guide_;
  std::vector<Word> encoded_;
};

class CpuMatcher final : public Matcher {
 public:
  CpuMatcher(const MatchOptions& options, int threads, InstructionSet set)
      : acceptance_(options), threads_(threads), set_(set), kernel_(DotKernelFor(set)) {}

  std::unique_ptr<FeatureSet> Load(std::span<const Descriptor> descriptors,
                                   std::span<const Point> points) override {
    auto set = std::make_unique<CpuSet>();
    set->descriptors = descriptors;
    set->points = points;
    return set;
  }

  std::vector<Matches> Match(std::span<const MatchJob> jobs) override {
    std::vector<Matches> results;
    results.reserve(jobs.size());
    for (const MatchJob& job : jobs) {
      results.push_back(MatchPair(dynamic_cast<const CpuSet&>(*job.first),
                                  dynamic_cast<const CpuSet&>(*job.second), job.guide));
    }
    return results;
  }

 private:
  Matches MatchPair(const CpuSet& first, const CpuSet& second, const Guide* guide) const {
    if (guide != nullptr) {
      RequirePoints(first.descriptors.size(), first.points.size());
      RequirePoints(second.descriptors.size(), second.points.size());
    }
    std::vector<std::uint32_t> chosen(first.descriptors.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    const std::vector<Neighbours> forward = Nearest<ForwardMask>(first, chosen, second, guide);
    std::vector<ScoredMatch> passed;
    chosen.clear();
    for (std::uint32_t i = 0; i < forward.size(); ++i) {
      if (!Accepts(forward[i])) continue;
      passed.push_back({{i, forward[i].index}, forward[i].best, forward[i].runner_up});
      chosen.push_back(forward[i].index);
    }
    if (!acceptance_.cross_check()) return acceptance_.Rank(passed);

    const std::vector<Neighbours> reverse = Nearest<ReverseMask>(second, chosen, first, guide);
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

  template <class GuidedMask>
  std::vector<Neighbours> Nearest(const CpuSet& queries, std::span<const std::uint32_t> chosen,
                                  const CpuSet& targets, const Guide* guide) const {
    const Search search(kernel_, queries, targets, guide);
    std::vector<Neighbours> found(chosen.size());
#pragma omp parallel for num_threads(threads_) schedule(dynamic)
    for (std::size_t at = 0; at < chosen.size(); at += kPanelQueries) {
      const auto panel =
          chosen.subspan(at, std::min<std::size_t>(kPanelQueries, chosen.size() - at));
      if (guide != nullptr) {
        Vectorized(set_, [&] { search.Panel<GuidedMask>(panel, &found[at]); });
      } else {
        Vectorized(set_, [&] { search.Panel<NoMask>(panel, &found[at]); });
      }
    }
    return found;
  }

  Acceptance acceptance_;
  int threads_;
  InstructionSet set_;
  DotKernel kernel_;
};

}  // namespace

std::unique_ptr<Matcher> MakeCpuMatcher(const MatchOptions& options, int threads,
                                        InstructionSet set) {
  return std::make_unique<CpuMatcher>(options, threads, set);
}

}  // namespace tiepoint
