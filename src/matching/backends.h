#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "matching/acceptance.h"
#include "matching/guide.h"

namespace tiepoint {

// Descriptors that compete with each other, where a back end can reach them.
class SearchSet {
 public:
  virtual ~SearchSet() = default;

  // One for each descriptor. Plain jobs may be using the set meanwhile.
  virtual void SetPoints(std::span<const Point> points) = 0;
};

struct SearchJob {
  const SearchSet* first;
  const SearchSet* second;
  Embedding embedding;
  const Guide* guide;  // If set, both sets have been placed.
};

// Several threads may share one.
class MatchBackend {
 public:
  virtual ~MatchBackend() = default;

  virtual bool CopiesDescriptors() const { return false; }

  // The descriptors, of which there is at least one, must outlive the set unless it copies them.
  virtual std::unique_ptr<SearchSet> Load(std::span<const Descriptor> descriptors) = 0;

  // Each job's accepted matches, in any order.
  virtual std::vector<std::vector<ScoredMatch>> Search(std::span<const SearchJob> jobs) = 0;
};

// `acceptance` must outlive the back end.
std::unique_ptr<MatchBackend> MakeCpuBackend(const Acceptance& acceptance, int threads,
                                             InstructionSet set);
std::unique_ptr<MatchBackend> MakeCudaBackend(const Acceptance& acceptance, int device);
std::unique_ptr<MatchBackend> MakeOpenClBackend(const Acceptance& acceptance, int device);

}  // namespace tiepoint
