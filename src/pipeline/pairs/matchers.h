#pragma once

#include <memory>
#include <vector>

#include "pipeline/job/job.h"
#include "pipeline/pairs/pair_matcher.h"

namespace tiepoint {

// A matcher for each of a job's devices, and how to keep them busy. What a GPU has loaded stays
// there from one round of pairs to the next.
class Matchers {
 public:
  explicit Matchers(Job& job);

  // For so many pairs.
  void Open(std::size_t pairs);

  // Each in turn. Null until they are opened.
  PairMatcher* Next() {
    return matchers_.empty() ? nullptr : matchers_[turn_++ % matchers_.size()].get();
  }

  int streams() const { return streams_; }
  std::size_t batch_pairs() const { return batch_pairs_; }

  // How many images every cache has room for.
  std::size_t cached_images() const { return cached_features_ / most_features_; }

 private:
  std::unique_ptr<PairMatcher> MakeFor(const JobDevice& device);

  Job& job_;
  std::size_t most_features_ = 1;  // Of any image.
  std::size_t cached_features_;
  std::vector<std::unique_ptr<PairMatcher>> matchers_;
  std::atomic<std::size_t> turn_ = 0;
  int streams_ = 1;
  std::size_t batch_pairs_ = 1;
};

}  // namespace tiepoint
