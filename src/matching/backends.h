#pragma once

// The interface between the exact matcher and the code that searches on each kind of device.

#include <memory>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "base/guide.h"
#include "matching/acceptance.h"
#include "matching/direction.h"
#include "matching/search_kernel.h"

namespace tiepoint {

// Embedded descriptors of one image that compete with each other, loaded onto a back end's device.
class LoadedDescriptorSet {
 public:
  virtual ~LoadedDescriptorSet() = default;

  // Stores a point for each descriptor. Searches without a guide may use the set meanwhile.
  virtual void SetGuidedMatchingKeypoints(std::span<const GuidedMatchingKeypoint> points) = 0;
};

// Two sets to search for matches, one from each image of a pair.
struct DescriptorSetPair {
  const LoadedDescriptorSet& Queries(MatchDirection direction) const {
    return direction == MatchDirection::kForward ? *first : *second;
  }
  const LoadedDescriptorSet& Targets(MatchDirection direction) const {
    return Queries(Opposite(direction));
  }

  const LoadedDescriptorSet* first;
  const LoadedDescriptorSet* second;
  DescriptorEmbedding embedding;
  // The guide is null for a plain search. Otherwise both sets have their points.
  const Guide* guide;
  MatchRule rule;
};

// Finds exact nearest neighbours on one kind of device. Several threads may share one back end.
class MatchingBackend {
 public:
  virtual ~MatchingBackend() = default;

  // Returns whether Load() copies the descriptors, so that the caller may free them.
  virtual bool CopiesDescriptors() const { return false; }

  // Loads one or more descriptors. They must outlive the set, unless the back end copies them.
  virtual std::unique_ptr<LoadedDescriptorSet> Load(std::span<const Descriptor> descriptors) = 0;

  // Returns each pair's matches that pass the thresholds and any cross-check, in any order.
  virtual std::vector<std::vector<ScoredMatch>> Search(
      std::span<const DescriptorSetPair> pairs) = 0;
};

// Each of these makes a back end, which `acceptance` must outlive.
std::unique_ptr<MatchingBackend> MakeCpuMatchingBackend(const MatchAcceptance& acceptance,
                                                        int threads, InstructionSet instructions);
std::unique_ptr<MatchingBackend> MakeCudaMatchingBackend(const MatchAcceptance& acceptance,
                                                         int device, SearchKernel search_kernel);
std::unique_ptr<MatchingBackend> MakeOpenClMatchingBackend(const MatchAcceptance& acceptance,
                                                           int device, SearchKernel search_kernel);

}  // namespace tiepoint
