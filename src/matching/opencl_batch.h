#pragma once

// The host's description of the pairs that the OpenCL searches take together.
//
// A kernel of OpenCL 1.2 cannot follow pointers to other buffers. So the descriptors of a batch's
// sets are first copied into one buffer on the device, which costs little beside their products,
// and the kernels find everything by its offset in the batch's arrays.

#include <span>
#include <vector>

#include "gpu/opencl.h"
#include "matching/backends.h"
#include "matching/guide_math.h"
#include "matching/opencl_shape.h"

namespace tiepoint {

struct OpenClDescriptorSet final : LoadedDescriptorSet {
  void SetGuidedMatchingKeypoints(std::span<const GuidedMatchingKeypoint> new_points) override {
    points.assign(new_points.begin(), new_points.end());
  }

  opencl::OpenClBuffer<Descriptor> descriptors;
  int count = 0;
  std::vector<GuidedMatchingKeypoint> points;
};

// The queries of one direction of a batch, divided among work-groups.
struct OpenClSearchPlan {
  std::vector<OpenClSearchTask> tasks;
  // The index of each row's query in its set.
  std::vector<std::uint32_t> query_of_row;
};

class OpenClBatch {
 public:
  // A set, with the offset of its descriptors in the batch's buffer.
  struct PlacedSet {
    const OpenClDescriptorSet* set;
    int first_descriptor;
  };

  // The arrays that a guided search reads besides the descriptors. The host computes them, because
  // OpenCL need not round a division or a root correctly.
  struct GuideArrays {
    std::vector<EpipolarBandTerms> band_terms;
    std::vector<Float3> transferred_bearings;
    std::vector<GuidedMatchingKeypoint> second_points;
  };

  // Takes as many of the first pairs as fit, and at least one. They must outlive the batch.
  explicit OpenClBatch(std::span<const DescriptorSetPair> pairs);

  // Either all of these pairs are guided, or none is.
  std::span<const DescriptorSetPair> pairs() const { return pairs_; }
  bool guided() const { return pairs_.front().guide != nullptr; }

  // Each set is listed once, however many pairs it is in.
  std::span<const PlacedSet> sets() const { return sets_; }
  int descriptor_count() const { return descriptor_count_; }
  const GuideArrays& guide_arrays() const { return guide_arrays_; }

  // Returns the number of descriptors in a pair's first set.
  int FirstSetSize(std::size_t pair) const { return placed_pairs_[pair].first.count; }

  // Adds a row to the plan for each of these queries of a pair, and the tasks that search them.
  void AppendQueries(std::size_t pair, MatchDirection direction,
                     std::span<const std::uint32_t> queries, OpenClSearchPlan& plan) const;

 private:
  struct PlacedPair {
    OpenClSetInBatch first;
    OpenClSetInBatch second;
  };

  OpenClSetInBatch Place(const OpenClDescriptorSet& set);
  void AppendGuideArrays(const DescriptorSetPair& pair, PlacedPair& placed);

  std::span<const DescriptorSetPair> pairs_;
  std::vector<PlacedPair> placed_pairs_;
  std::vector<PlacedSet> sets_;
  int descriptor_count_ = 0;
  GuideArrays guide_arrays_;
};

}  // namespace tiepoint
