#include "datasets/image_files.h"

#include <png.h>

#include <cstdio>

// jpeglib.h needs <cstdio> before it.
#include <jpeglib.h>

#include "base/fail.h"
#include "image/xmp.h"

namespace tiepoint::datasets {
namespace {

constexpr int kJpegQuality = 92;

bool WriteJpeg(const GreyImage& image, const std::filesystem::path& path, std::string_view xmp) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return false;
  jpeg_error_mgr errors{};
  jpeg_compress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_compress(&codec);
  jpeg_stdio_dest(&codec, file);
  codec.image_width = image.width();
  codec.image_height = image.height();
  codec.input_components = 1;
  codec.in_color_space = JCS_GRAYSCALE;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, kJpegQuality, TRUE);
  jpeg_start_compress(&codec, TRUE);
  if (!xmp.empty()) {
    const std::string segment = std::string(kJpegXmpHeader).append(xmp);
    jpeg_write_marker(&codec, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(segment.data()),
                      segment.size());
  }
  for (int y = 0; y < image.height(); ++y) {
    auto* row = const_cast<std::uint8_t*>(image.Row(y));
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  jpeg_destroy_compress(&codec);
  return std::fclose(file) == 0;
}

bool WritePng(const GreyImage& image, const std::filesystem::path& path) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = image.width();
  png.height = image.height();
  png.format = PNG_FORMAT_GRAY;
  png.flags = PNG_IMAGE_FLAG_FAST;
  return png_image_write_to_file(&png, path.c_str(), 0, image.Row(0), 0, nullptr) != 0;
}

}  // namespace

void WriteImageFile(const GreyImage& image, const std::filesystem::path& path,
                    std::string_view xmp) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  if (!(path.extension() == ".jpg" ? WriteJpeg(image, path, xmp) : WritePng(image, path))) {
    Fail("{}: cannot write the file", path.string());
  }
}

}  // namespace tiepoint::datasets
