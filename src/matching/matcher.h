#pragma once

// Matches the features of pairs of images.

#include <memory>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "base/guide.h"
#include "matching/match_rule.h"
#include "matching/search_kernel.h"
#include "tiepoint/device.h"
#include "tiepoint/features.h"
#include "tiepoint/options.h"

namespace tiepoint {

// One image's features, loaded onto a matcher's device. Only the matcher that made it can use it.
class LoadedImage {
 public:
  virtual ~LoadedImage() = default;
};

// A pair of loaded images to match. Their features must be of one type.
struct LoadedImagePair {
  const LoadedImage* first = nullptr;
  const LoadedImage* second = nullptr;
  // If there is a guide, only the pairs of features that it allows compete.
  const Guide* guide = nullptr;
  MatchRule rule = MatchRule::kByOptions;
};

// Finds the matches of pairs of images. Each image is loaded once, and may then be in many pairs.
// Several threads may share one matcher.
class Matcher {
 public:
  virtual ~Matcher() = default;

  // Returns whether Load() copies the descriptors, so that the caller may free them.
  virtual bool CopiesDescriptors() const { return false; }

  // Loads an image's descriptors. They must outlive the result, unless the matcher copies them.
  virtual std::unique_ptr<LoadedImage> Load(const Descriptors& descriptors) = 0;
  std::unique_ptr<LoadedImage> Load(Descriptors&&) = delete;

  // Gives a loaded image the bearings of its features, which guided matching needs. Other threads
  // may match the image without a guide meanwhile.
  virtual void SetGuidedMatchingKeypoints(LoadedImage& image,
                                          std::span<const GuidedMatchingKeypoint> points) = 0;

  // Returns each pair's matches, with the lowest ratio of the two nearest distances first.
  virtual std::vector<Matches> Match(std::span<const LoadedImagePair> pairs) = 0;
};

// Returns a matcher that finds exact nearest neighbours, in memory that is linear in the number of
// features. Every device gives the same matches in the same order. Only the CPU uses `threads` and
// `instructions`, and only CUDA and OpenCL `search_kernel`.
std::unique_ptr<Matcher> MakeMatcher(const MatchOptions& options, Device device, int threads = 1,
                                     InstructionSet instructions = BestInstructionSet(),
                                     SearchKernel search_kernel = SearchKernel::kFastest);

// Returns the most memory that one loaded feature takes on any device, with its descriptor.
std::size_t LoadedBytesPerFeature(FeatureType type);

}  // namespace tiepoint
