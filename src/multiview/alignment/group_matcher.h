#pragma once

#include <set>

#include "multiview/alignment/image_group.h"
#include "multiview/alignment/pose_matching_inputs.h"
#include "multiview/alignment/projection_search.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

struct ResectedImage {
  std::uint32_t image;
  PoseHypothesis found;
};

// Searches a group's images for the points of a piece, which is any reconstruction of the group,
// and adds the matches to the group's pairs as guided inliers. Its arguments must outlive it.
class GroupMatcher {
 public:
  GroupMatcher(ImageGroup& group, const PoseMatchingInputs& inputs,
               const AlignmentRuntime& runtime);

  // Tells whether an image, by its number in the whole scene, could take the place of another copy
  // of what it shows.
  bool HasLookAlike(std::uint32_t original_image) const;

  // Extends the piece's tracks into these of its images.
  void ExtendTracks(const Reconstruction& piece, std::span<const std::uint32_t> images);

  // Tries guided resection on each image that the piece lacks but is paired with, if `is_wanted`
  // says so and it has no look-alike. Returns those that succeed.
  std::vector<ResectedImage> ResectImages(const Reconstruction& piece,
                                          const std::function<bool(std::uint32_t)>& is_wanted);

 private:
  struct Target;
  using FindMatches =
      std::function<std::vector<PointMatch>(Target&, const DescribedPoints&, ProjectionSearch&)>;

  // Returns the images that ResectImages() may try, each with its strongest partners.
  std::vector<Target> UnplacedTargets(const Reconstruction& piece) const;

  // Calls `find` for each target that has descriptors, side by side, and adds its matches.
  void Search(const Reconstruction& piece, std::span<Target> targets, const FindMatches& find);

  void AddMatchesToPairs(std::span<const Target> targets);

  ImageGroup& group_;
  const PoseMatchingInputs& inputs_;
  const AlignmentRuntime& runtime_;
  // This has, for each image, the images with which it is not to be matched, in ascending order.
  std::vector<std::vector<std::uint32_t>> barred_;
  std::set<std::uint32_t> originals_with_look_alikes_;
};

}  // namespace tiepoint
