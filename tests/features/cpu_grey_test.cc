#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "features/grey.h"
#include "features/sift/cpu.h"

namespace tiepoint::test {
namespace {

TEST(ConvertToGrey, ShrinksBytesAsThePlainFunctionDoes) {
  for (const auto& [width, height] :
       {std::pair{65, 40}, {77, 203}, {640, 3}, {5, 900}, {999, 500}}) {
    std::vector<std::uint8_t> bytes(std::size_t{1} * width * height);
    std::ranges::generate(bytes, std::mt19937(width));
    const ImageView image{bytes.data(), width, height, static_cast<std::size_t>(width),
                          PixelFormat::kGrey8};
    sift::ScaleSpace space = sift::LayOutScaleSpace({.max_image_size = 64}, width, height);
    std::vector<float> storage(space.storage_floats);
    space.storage = storage.data();
    const sift::ImagePlane shrunk = space.WorkingImage();
    // The narrowest image takes the plain function, in which the library may fuse products with
    // sums.
    const double tolerance = shrunk.width == 1 ? 1e-6 : 0;
    for (const InstructionSet set : SupportedInstructionSets()) {
      sift::ConvertToGrey({1, set}, image, space);
      for (int y = 0; y < shrunk.height; ++y) {
        for (int x = 0; x < shrunk.width; ++x) {
          ASSERT_NEAR(shrunk.Row(y)[x],
                      DownscaledGreyAt(image, space.downscale_x, space.downscale_y, x, y),
                      tolerance)
              << x << ", " << y << " of " << width << " px with " << Name(set);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tiepoint::test
