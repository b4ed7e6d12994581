// SIFT's extractor on OpenCL. The device builds the pyramid, finds the extrema, and orients and
// describes them. The host does what lies between, with the CPU back end's code: it applies the
// mask, decides on a deep search, and ranks the extrema.

#include <vector>

#include "base/large_buffer.h"
#include "features/ranking.h"
#include "features/sift/cpu.h"
#include "features/sift/opencl.h"
#include "features/sift/opencl_pyramid.h"

namespace tiepoint {
// The text of the OpenCL program, which the build joins from the portable headers and the kernels.
extern const char* const kOpenClSiftSource;
}  // namespace tiepoint

namespace tiepoint::sift {
namespace {

static_assert(kSiftItemsPerGroup == kSiftSize);

class OpenClSiftExtractor final : public Extractor {
 public:
  OpenClSiftExtractor(const FeatureOptions& options, const opencl::OpenClProgram& program)
      : options_(options),
        queue_(program),
        pyramid_(options, program, queue_),
        find_extrema_kernel_(program, "FindExtrema"),
        orient_kernel_(program, "Orient"),
        describe_kernel_(program, "Describe") {
    queue_.Reserve(orientations_, options.max_features);
    queue_.Reserve(oriented_extrema_, options.max_features);
    queue_.Reserve(descriptors_, options.max_features);
  }

 private:
  void ExtractFromValidatedImage(const ImageView& image, const KeypointConstraints& constraints,
                                 Features& features) override {
    const ScaleSpace space = LayOutScaleSpace(options_, image.width, image.height);
    host_extrema_.clear();
    if (space.octave_count > 0) {
      pyramid_.Build(image, space);
      FindVisibleExtrema(space, constraints, kStandardPeakThreshold, host_extrema_);
      if (!options_.peak_threshold) SearchDeeperIfFew(space, constraints);
      // Each extremum gives at least one feature, so no more than `max_features` are needed.
      KeepHighestRanked(host_extrema_, options_.max_features);
      queue_.Upload<ScaleSpaceExtremum>(host_extrema_, extrema_);
    }
    Orient(constraints.upright_angle);
    Describe(space, features);
  }

  // Replaces `extrema` with those that pass the thresholds and the mask.
  void FindVisibleExtrema(const ScaleSpace& space, const KeypointConstraints& constraints,
                          double automatic_threshold, std::vector<ScaleSpaceExtremum>& extrema) {
    const DetectionThresholds thresholds(options_, automatic_threshold);
    extremum_capacity_ = Max<int>(extremum_capacity_, InitialExtremumCapacity(space));
    int found = FindExtrema(space, thresholds);
    // If the list overflowed, the count says how large it must be for a second run.
    if (found > extremum_capacity_) {
      extremum_capacity_ = found;
      found = FindExtrema(space, thresholds);
    }
    extrema.resize(found);
    queue_.Download<ScaleSpaceExtremum>(extrema_, extrema);
    std::erase_if(extrema, [&](const ScaleSpaceExtremum& extremum) {
      return !constraints.MaskAllows(ToKeypoint(space, extremum, 0));
    });
  }

  // Stores as many extrema on the device as fit. Returns how many it found, which may be more.
  int FindExtrema(const ScaleSpace& space, const DetectionThresholds& thresholds) {
    int count = 0;
    queue_.Upload<int>({&count, 1}, extremum_count_);
    queue_.Reserve(extrema_, extremum_capacity_);
    for (int octave = 0; octave < space.octave_count; ++octave) {
      const ImagePlaneLayout& layout = space.octaves[octave];
      pyramid_.Launch(
          find_extrema_kernel_,
          {DivideRoundingUp(layout.width - 1, kClTileColumns) * space.searched_levels_per_octave,
           DivideRoundingUp(layout.height - 2, kClTileRows)},
          octave, thresholds, extrema_, extremum_capacity_, extremum_count_);
    }
    queue_.Download<int>(extremum_count_, {&count, 1});
    return count;
  }

  // Adds the extrema of a deep search of the same pyramid, if the image needs one.
  void SearchDeeperIfFew(ScaleSpace space, const KeypointConstraints& constraints) {
    const int count = static_cast<int>(host_extrema_.size());
    if (count >= PlentyOfExtrema(options_.max_features)) return;
    space.storage = host_working_image_.Reserve(space.working_image.size());
    pyramid_.DownloadWorkingImage({space.storage, space.working_image.size()});
    const DeepSearchPlan plan =
        PlanDeepSearch(space, options_.max_features, MeasureTiles(space, constraints), count);
    if (plan.enough_extrema == 0) return;
    FindVisibleExtrema(space, constraints, kDeepPeakThreshold, host_deep_extrema_);
    AppendDeepExtrema(space, plan, host_deep_extrema_, host_extrema_);
  }

  // Lists a feature for each orientation of each ranked extremum, up to `max_features`.
  void Orient(float upright_angle) {
    const int count = static_cast<int>(host_extrema_.size());
    host_orientations_.assign(count, {1, {upright_angle, 0}});
    if (!options_.upright && count > 0) {
      pyramid_.Launch(orient_kernel_, {count, 1}, extrema_, orientations_);
      queue_.Download<DominantOrientations>(orientations_, host_orientations_);
    }
    host_oriented_extrema_.clear();
    for (int i = 0; i < count; ++i) {
      for (int k = 0; k < host_orientations_[i].count; ++k) {
        if (std::ssize(host_oriented_extrema_) == options_.max_features) return;
        host_oriented_extrema_.push_back({i, host_orientations_[i].angles[k]});
      }
    }
  }

  void Describe(const ScaleSpace& space, Features& features) {
    const int count = static_cast<int>(host_oriented_extrema_.size());
    const auto descriptors = ResizeFeatures<SiftDescriptor>(features, count, options_.max_features);
    if (count == 0) return;
    queue_.Upload<OrientedExtremum>(host_oriented_extrema_, oriented_extrema_);
    pyramid_.Launch(describe_kernel_, {count, 1}, extrema_, oriented_extrema_,
                    options_.normalization == Normalization::kL2 ? 1 : 0, descriptors_);
    for (int i = 0; i < count; ++i) {
      const auto [extremum, angle] = host_oriented_extrema_[i];
      features.keypoints[i] = ToKeypoint(space, host_extrema_[extremum], angle);
    }
    queue_.Download(descriptors_, descriptors);
  }

  FeatureOptions options_;
  opencl::OpenClQueue queue_;
  OpenClPyramid pyramid_;
  opencl::OpenClKernel find_extrema_kernel_;
  opencl::OpenClKernel orient_kernel_;
  opencl::OpenClKernel describe_kernel_;

  GrowingScratchBuffer<float> host_working_image_;
  std::vector<ScaleSpaceExtremum> host_extrema_;
  std::vector<ScaleSpaceExtremum> host_deep_extrema_;
  std::vector<DominantOrientations> host_orientations_;
  std::vector<OrientedExtremum> host_oriented_extrema_;
  int extremum_capacity_ = 0;
  opencl::OpenClBuffer<int> extremum_count_;
  // The extrema as the device found them, and later those that ranking kept, in order.
  opencl::OpenClBuffer<ScaleSpaceExtremum> extrema_;
  opencl::OpenClBuffer<DominantOrientations> orientations_;
  opencl::OpenClBuffer<OrientedExtremum> oriented_extrema_;
  opencl::OpenClBuffer<SiftDescriptor> descriptors_;
};

}  // namespace

std::unique_ptr<Extractor> MakeOpenClExtractor(const FeatureOptions& options, int device,
                                               int /*threads*/) {
  return std::make_unique<OpenClSiftExtractor>(
      options, opencl::OpenClProgram::For(device, kOpenClSiftSource));
}

}  // namespace tiepoint::sift
