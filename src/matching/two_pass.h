#pragma once

#include "matching/backends.h"

namespace tiepoint {

// The two highest dot products so far, and the target of the first.
struct Neighbours {
  std::int32_t best = 0;
  std::int32_t runner_up = 0;
  std::uint32_t index = 0;

  TIEPOINT_INLINE void Add(std::int32_t dot, std::uint32_t target) {
    index = dot > best ? target : index;
    runner_up = Max(runner_up, Min(best, dot));
    best = Max(best, dot);
  }
};

// A back end that only finds nearest neighbours. The host accepts them, and asks in reverse for
// just the features that an accepted one chose.
class TwoPassBackend : public MatchBackend {
 public:
  explicit TwoPassBackend(const Acceptance& acceptance) : acceptance_(acceptance) {}

  std::vector<std::vector<ScoredMatch>> Search(std::span<const SearchJob> jobs) final;

 private:
  virtual std::size_t SizeOf(const SearchSet& set) const = 0;

  // For the `chosen` queries: those of the job's first set if `forward`, or else of its second.
  virtual std::vector<Neighbours> Nearest(const SearchJob& job, bool forward,
                                          std::span<const std::uint32_t> chosen) = 0;

  std::vector<ScoredMatch> SearchOne(const SearchJob& job);

  const Acceptance& acceptance_;
};

}  // namespace tiepoint
