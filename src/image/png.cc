#include <png.h>

#include <cstring>

#include "base/fail.h"
#include "image/decoders.h"

namespace tiepoint {
namespace {

// ITU-R BT.601, as in JPEG, in units of 1e-5.
constexpr png_fixed_point kRedWeight = 29900;
constexpr png_fixed_point kGreenWeight = 58700;

struct Reader {
  Reader()
      : png(png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr,
            [](png_structp, png_const_charp message) { Fail("damaged PNG file: {}", message); },
            [](png_structp, png_const_charp) {})),
        info(png_create_info_struct(png)) {}
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  png_structp png;
  png_infop info;
};

void TakeBytes(png_structp png, png_bytep out, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) Fail("the PNG file is cut off");
  std::memcpy(out, rest.data(), count);
  rest.remove_prefix(count);
}

}  // namespace

PhotoMetadata DecodePng(std::string_view file, const Canvas& canvas) {
  const Reader reader;
  if (reader.info == nullptr) throw std::bad_alloc();
  png_structp png = reader.png;
  png_set_read_fn(png, &file, TakeBytes);
  png_read_info(png, reader.info);
  const auto width = static_cast<int>(png_get_image_width(png, reader.info));
  const auto height = static_cast<int>(png_get_image_height(png, reader.info));
  std::uint8_t* pixels = canvas.allocate(width, height);

  png_set_expand(png);
  png_set_scale_16(png);
  png_set_strip_alpha(png);
  // Declaring the values linear makes libpng mix them as stored, whatever gamma the file names.
  png_set_gamma_fixed(png, PNG_FP_1, PNG_FP_1);
  canvas.colour ? png_set_gray_to_rgb(png)
                : png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, kRedWeight, kGreenWeight);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, reader.info);
  for (int pass = 0; pass < passes; ++pass) {
    for (int y = 0; y < height; ++y)
      png_read_row(png, pixels + y * png_get_rowbytes(png, reader.info), nullptr);
  }
  png_read_end(png, reader.info);

  png_uint_32 exif_size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(png, reader.info, &exif_size, &exif);
  return ParseExif({reinterpret_cast<const char*>(exif), exif_size}, width, height);
}

}  // namespace tiepoint
