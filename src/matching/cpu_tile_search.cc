#include <algorithm>

#include "matching/cpu_search.h"
#include "matching/dot_tile.h"

namespace tiepoint {
namespace {

template <class T>
using PerQuery = std::array<T, kPanelQueries>;

class TileSearch final : public CpuSearch {
 public:
  TileSearch(std::span<const Descriptor> targets, Embedding embedding, InstructionSet set)
      : set_(set),
        kernel_(DotKernelFor(set, embedding)),
        count_(targets.size()),
        encoded_(RoundUp<std::size_t>(count_, kBlockTargets) * kernel_.Words()) {
    for (std::size_t t = 0; t < count_; ++t) {
      kernel_.Encode(targets[t], true, &encoded_[t * kernel_.Words()]);
    }
  }

  void Find(const CpuFeatures& queries, std::span<const std::uint32_t> chosen,
            Neighbours* found) const override {
    alignas(64) std::array<PanelWords, kDescriptorSize / 2> panel{};
    PerQuery<std::int32_t> missing{};
    for (std::size_t q = 0; q < chosen.size(); ++q) {
      const Descriptor& query = queries.descriptors[chosen[q]];
      std::array<Word, kDescriptorSize / 2> words;
      kernel_.Encode(query, false, words.data());
      for (int w = 0; w < kernel_.Words(); ++w) panel[w][q] = words[w];
      missing[q] = kernel_.Missing(query);
    }
    Vectorized(set_, [&] { Scan(panel.data(), missing, {found, chosen.size()}); });
  }

 private:
  TIEPOINT_INLINE void Scan(const PanelWords* panel, const PerQuery<std::int32_t>& missing,
                            std::span<Neighbours> found) const {
    PerQuery<std::int32_t> best{};
    PerQuery<std::int32_t> runner_up{};
    PerQuery<std::uint32_t> index{};
    alignas(64) DotTile dots;
    for (std::uint32_t block = 0; block < count_; block += kBlockTargets) {
      kernel_.multiply(panel, &encoded_[std::size_t{block} * kernel_.Words()], dots);
      for (std::uint32_t t = block; t < std::min(block + kBlockTargets, count_); ++t) {
#pragma GCC unroll 1
        for (int q = 0; q < kPanelQueries; ++q) {
          Neighbours lane{best[q], runner_up[q], index[q]};
          lane.Add(dots[t - block][q] + missing[q], t);
          best[q] = lane.best;
          runner_up[q] = lane.runner_up;
          index[q] = lane.index;
        }
      }
    }
    for (std::size_t q = 0; q < found.size(); ++q) found[q] = {best[q], runner_up[q], index[q]};
  }

  InstructionSet set_;
  DotKernel kernel_;
  std::uint32_t count_;
  std::vector<Word> encoded_;
};

}  // namespace

std::unique_ptr<CpuSearch> MakeTileSearch(const CpuFeatures& targets, Embedding embedding,
                                          InstructionSet set) {
  return std::make_unique<TileSearch>(targets.descriptors, embedding, set);
}

}  // namespace tiepoint
