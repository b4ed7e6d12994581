// Launches the kernels of opencl_pyramid.cl.

#include "features/sift/opencl_pyramid.h"

#include <bit>
#include <cstdlib>

#include "features/pixels.h"

namespace tiepoint::sift {
namespace {

// The loops of both passes must stay inside a table.
static_assert(kBlurTableRadius >= kMaxBlurRadiusPx + kClRowsPerItem - 1 &&
              kBlurTableRadius >= RoundUp(kMaxBlurRadiusPx, 4) + 3);

// Returns the layout of the plane that lies `level` planes after `first`.
OpenClPlaneLayout OpenClLayoutOf(const ImagePlaneLayout& first, int level = 0) {
  return {first.offset_floats + level * first.size(), first.width, first.height, first.pitch, 0};
}

}  // namespace

OpenClPyramid::OpenClPyramid(const FeatureOptions& options, const opencl::OpenClProgram& program,
                             const opencl::OpenClQueue& queue)
    : queue_(queue),
      level_blur_kernels_(LevelBlurKernels(options)),
      convert_to_grey_kernel_(program, "ConvertToGrey"),
      upsample_kernel_(program, "Upsample"),
      blur_kernel_(program, "Blur") {
  std::vector<float> tables;
  for (const SymmetricBlurKernel& taps : level_blur_kernels_) {
    for (int offset = -kBlurTableRadius; offset <= kBlurTableRadius; ++offset)
      tables.push_back(std::abs(offset) <= taps.radius ? taps.weights[std::abs(offset)] : 0);
  }
  queue_.Upload<float>(tables, blur_tables_);
}

void OpenClPyramid::Build(const ImageView& image, const ScaleSpace& space) {
  numbers_ = {OpenClLayoutOf(space.working_image), space.searched_levels_per_octave,
              space.first_octave_upsampling, space.downscale_x, space.initial_blur_sigma};
  std::array<OpenClPlaneLayout, kMaxOctaves> octaves;
  for (int i = 0; i < kMaxOctaves; ++i) octaves[i] = OpenClLayoutOf(space.octaves[i]);
  queue_.Upload<OpenClPlaneLayout>(octaves, octave_layouts_);
  queue_.Reserve(storage_, space.storage_floats);
  ConvertToGrey(image, space);

  OpenClPlaneLayout source = numbers_.working_image;
  if (space.first_octave_upsampling > 1) {
    // Level 1 holds the upsampled image until level 0 has been made from it.
    source = OpenClLayoutOf(space.octaves[0], 1);
    queue_.Launch(upsample_kernel_,
                  {DivideRoundingUp(source.width, kClTileColumns),
                   DivideRoundingUp(source.height, kClTileRows)},
                  kSiftItemsPerGroup, storage_, numbers_.working_image,
                  std::countr_zero<unsigned>(space.first_octave_upsampling), source);
  }
  Blur(source, 0, octaves[0], {});
  for (int octave = 0; octave < space.octave_count; ++octave) {
    for (int level = 1; level < space.searched_levels_per_octave + 3; ++level) {
      const bool starts_next =
          level == space.searched_levels_per_octave && octave + 1 < space.octave_count;
      Blur(OpenClLayoutOf(space.octaves[octave], level - 1), level,
           OpenClLayoutOf(space.octaves[octave], level),
           starts_next ? octaves[octave + 1] : OpenClPlaneLayout{});
    }
  }
}

void OpenClPyramid::ConvertToGrey(const ImageView& image, const ScaleSpace& space) {
  const std::size_t pixel_bytes = BytesPerPixel(image.format);
  queue_.UploadRows(image.data, image.width * pixel_bytes, image.pitch_bytes, image.height,
                    pixels_);
  const int channels = ChannelsPerPixel(image.format);
  const OpenClPlaneLayout& out = numbers_.working_image;
  queue_.Launch(convert_to_grey_kernel_,
                {DivideRoundingUp(out.width, kSiftItemsPerGroup),
                 DivideRoundingUp(out.height, kClRowsPerItem)},
                kSiftItemsPerGroup, storage_, pixels_, image.width, image.height, channels,
                static_cast<int>(pixel_bytes) / channels, space.downscale_x, space.downscale_y,
                out);
}

void OpenClPyramid::Blur(const OpenClPlaneLayout& in, int level, const OpenClPlaneLayout& out,
                         const OpenClPlaneLayout& halved) const {
  const int radius = level_blur_kernels_[level].radius;
  queue_.Launch(blur_kernel_,
                {DivideRoundingUp(out.width, BlurredColumnsPerTile(radius)),
                 DivideRoundingUp(out.height, kClTileRows)},
                kSiftItemsPerGroup, storage_, in, blur_tables_, level, radius, out, halved);
}

}  // namespace tiepoint::sift
