#pragma once

#include <vector>

#include "features/sift/opencl_shape.h"
#include "features/sift/scale_space.h"
#include "gpu/opencl.h"
#include "tiepoint/image_view.h"

namespace tiepoint::sift {

// One image's Gaussian pyramid in the memory of an OpenCL device.
class OpenClPyramid {
 public:
  // `queue` must outlive the pyramid.
  OpenClPyramid(const FeatureOptions& options, const opencl::OpenClProgram& program,
                const opencl::OpenClQueue& queue);

  // Uploads the image, and queues the kernels that build its pyramid as `space` lays it out.
  void Build(const ImageView& image, const ScaleSpace& space);

  // Fills `greys` with the rows of the working image, which are the first in the storage.
  void DownloadWorkingImage(std::span<float> greys) const { queue_.Download(storage_, greys); }

  // Queues a kernel whose parameters begin with SCALE_SPACE_PARAMETERS.
  template <class... Arguments>
  void Launch(const opencl::OpenClKernel& kernel, std::array<int, 2> groups,
              const Arguments&... arguments) const {
    queue_.Launch(kernel, groups, kSiftItemsPerGroup, storage_, octave_layouts_, numbers_,
                  arguments...);
  }

 private:
  void ConvertToGrey(const ImageView& image, const ScaleSpace& space);
  // Queues the blur that makes `level`. If `halved` has a width, it receives the even samples.
  void Blur(const OpenClPlaneLayout& in, int level, const OpenClPlaneLayout& out,
            const OpenClPlaneLayout& halved) const;

  const opencl::OpenClQueue& queue_;
  std::vector<SymmetricBlurKernel> level_blur_kernels_;
  opencl::OpenClKernel convert_to_grey_kernel_;
  opencl::OpenClKernel upsample_kernel_;
  opencl::OpenClKernel blur_kernel_;

  OpenClScaleSpaceNumbers numbers_{};
  // A table of kBlurTableSize weights for each level.
  opencl::OpenClBuffer<float> blur_tables_;
  opencl::OpenClBuffer<std::byte> pixels_;
  opencl::OpenClBuffer<OpenClPlaneLayout> octave_layouts_;
  opencl::OpenClBuffer<float> storage_;
};

}  // namespace tiepoint::sift
