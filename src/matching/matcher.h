#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "matching/guide.h"
#include "tiepoint/device.h"
#include "tiepoint/features.h"
#include "tiepoint/options.h"

namespace tiepoint {

// One image's features where a matcher can reach them. Only the matcher that made it can use it.
class FeatureSet {
 public:
  virtual ~FeatureSet() = default;
};

struct MatchJob {
  const FeatureSet* first = nullptr;
  const FeatureSet* second = nullptr;
  const Guide* guide = nullptr;  // If set, only the candidates that it allows compete.
};

// Exact nearest neighbours: every back end returns the same matches in the same order. Memory is
// linear in the number of features. Several threads may share one matcher.
class Matcher {
 public:
  virtual ~Matcher() = default;

  virtual bool CopiesDescriptors() const { return false; }

  // The descriptors must outlive the set, unless it copies them.
  virtual std::unique_ptr<FeatureSet> Load(const Descriptors& descriptors) = 0;
  std::unique_ptr<FeatureSet> Load(Descriptors&&) = delete;

  // Gives a set the points that guided matching needs. Plain jobs may be using it meanwhile.
  virtual void SetPoints(FeatureSet& set, std::span<const Point> points) = 0;

  // Each job's matches, best ratio first. A job's two sets must be of one feature type.
  virtual std::vector<Matches> Match(std::span<const MatchJob> jobs) = 0;
};

// `threads` and `set` apply to the CPU back end.
std::unique_ptr<Matcher> MakeMatcher(const MatchOptions& options, Device device, int threads = 1,
                                     InstructionSet set = BestInstructionSet());

}  // namespace tiepoint
