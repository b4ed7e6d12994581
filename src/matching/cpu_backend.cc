#include <algorithm>

#include "matching/cpu_search.h"

namespace tiepoint {
namespace {

struct CpuSet final : SearchSet {
  void SetPoints(std::span<const Point> places) override {
    points.assign(places.begin(), places.end());
  }

  std::span<const Descriptor> descriptors;
  std::vector<Point> points;
};

// A plain job must not look at the points, which another thread may be placing.
CpuFeatures FeaturesOf(const SearchJob& job, bool first) {
  const auto& set = dynamic_cast<const CpuSet&>(*(first ? job.first : job.second));
  if (job.guide == nullptr) return {set.descriptors, {}};
  return {set.descriptors, set.points};
}

class CpuBackend final : public TwoPassBackend {
 public:
  CpuBackend(const Acceptance& acceptance, int threads, InstructionSet set)
      : TwoPassBackend(acceptance), threads_(threads), set_(set) {}

  std::unique_ptr<SearchSet> Load(std::span<const Descriptor> descriptors) override {
    auto set = std::make_unique<CpuSet>();
    set->descriptors = descriptors;
    return set;
  }

 private:
  std::size_t SizeOf(const SearchSet& set) const override {
    return dynamic_cast<const CpuSet&>(set).descriptors.size();
  }

  std::vector<Neighbours> Nearest(const SearchJob& job, bool forward,
                                  std::span<const std::uint32_t> chosen) override {
    const CpuFeatures queries = FeaturesOf(job, forward);
    const std::unique_ptr<CpuSearch> search = SearchOf(job, forward);
    std::vector<Neighbours> found(chosen.size());
#pragma omp parallel for num_threads(threads_) schedule(dynamic)
    for (std::size_t at = 0; at < chosen.size(); at += kPanelQueries) {
      const std::size_t count = std::min<std::size_t>(kPanelQueries, chosen.size() - at);
      search->Find(queries, chosen.subspan(at, count), &found[at]);
    }
    return found;
  }

  std::unique_ptr<CpuSearch> SearchOf(const SearchJob& job, bool forward) const {
    const CpuFeatures targets = FeaturesOf(job, !forward);
    if (job.guide != nullptr) return MakeGuidedSearch(targets, *job.guide, forward, set_);
#ifdef __x86_64__
    if (set_ == InstructionSet::kAvx2 && job.embedding == Embedding::kPlain) {
      return MakeScreenedSearch(targets);
    }
#endif
    return MakeTileSearch(targets, job.embedding, set_);
  }

  int threads_;
  InstructionSet set_;
};

}  // namespace

std::unique_ptr<MatchBackend> MakeCpuBackend(const Acceptance& acceptance, int threads,
                                             InstructionSet set) {
  return std::make_unique<CpuBackend>(acceptance, threads, set);
}

}  // namespace tiepoint
