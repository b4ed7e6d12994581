#include "image/png_writer.h"

#include <png.h>

#include <vector>

#include "base/fail.h"

namespace tiepoint {

std::string EncodePng(int width, int height, PngChannels channels,
                      const std::function<void(int, std::uint8_t*)>& fill_row) {
  const std::size_t pitch = static_cast<std::size_t>(channels) * width;
  std::vector<std::uint8_t> pixels(pitch * height);
  for (int y = 0; y < height; ++y) fill_row(y, &pixels[y * pitch]);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = height;
  image.format = channels == PngChannels::kRgb ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, /*convert_to_8_bit=*/0, pixels.data(),
                                /*row_stride=*/0, /*colormap=*/nullptr) == 0) {
    Fail("cannot make a PNG file: {}", static_cast<const char*>(image.message));
  }
  file.resize(size);
  return file;
}

}  // namespace tiepoint
