#include <png.h>

#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include "image/codecs/decoders.h"

namespace tiepoint {
namespace {

// Owns libpng's state for reading one file. Its error handler throws: libpng expects a long jump
// there, so unwinding loses nothing either.
struct PngReader {
  PngReader()
      : png(png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr,
            [](png_structp, png_const_charp message) { FailAsDamaged("PNG", message); },
            [](png_structp, png_const_charp) {})),
        info(png_create_info_struct(png)) {}
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  png_structp png;
  png_infop info;
};

// Gives libpng the next `count` bytes of the file.
void ReadFromMemory(png_structp png, png_bytep out, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) FailAsCutOff("PNG");
  std::memcpy(out, rest.data(), count);
  rest.remove_prefix(count);
}

// Puts all pixels on the canvas. Each pass of an interlaced file is read as a small image, so that
// no more than a row is held.
template <class Sample>
void DecodePngRows(const PngReader& reader, DecoderCanvas& canvas) {
  std::vector<Sample> row(png_get_rowbytes(reader.png, reader.info) / sizeof(Sample));
  const auto read_pass = [&](PixelRun run, int row_step) {
    for (; run.count > 0 && run.y < canvas.height(); run.y += row_step) {
      png_read_row(reader.png, reinterpret_cast<png_bytep>(row.data()), nullptr);
      canvas.PutPixels(row.data(), run);
    }
  };
  if (png_get_interlace_type(reader.png, reader.info) == PNG_INTERLACE_NONE) {
    read_pass({.y = 0, .count = canvas.width()}, /*row_step=*/1);
    return;
  }
  for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; ++pass) {
    read_pass({.y = PNG_PASS_START_ROW(pass),
               .x = PNG_PASS_START_COL(pass),
               .count = PNG_PASS_COLS(canvas.width(), pass),
               .step = PNG_PASS_COL_OFFSET(pass)},
              PNG_PASS_ROW_OFFSET(pass));
  }
}

std::string_view PngXmpPacket(const PngReader& reader) {
  png_textp texts = nullptr;
  const int count = png_get_text(reader.png, reader.info, &texts, nullptr);
  for (const png_text& text : std::span(texts, count)) {
    if (std::string_view(text.key) == "XML:com.adobe.xmp") return text.text;
  }
  return {};
}

}  // namespace

PhotoMetadata DecodePng(std::string_view file, DecoderCanvas& canvas) {
  const PngReader reader;
  if (reader.info == nullptr) throw std::bad_alloc();
  png_structp png = reader.png;
  png_set_read_fn(png, &file, ReadFromMemory);
  // libpng's limits on the size are lifted, because DecoderCanvas::Start() gives a clearer message.
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, reader.info);
  const int type = png_get_color_type(png, reader.info);
  const bool has_16_bits = png_get_bit_depth(png, reader.info) == 16;
  canvas.Start(png_get_image_width(png, reader.info), png_get_image_height(png, reader.info),
               {.colour_channels = (type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1,
                .has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0 ||
                             png_get_valid(png, reader.info, PNG_INFO_tRNS) != 0,
                .max_value = has_16_bits ? kMax16BitValue : 255});

  png_set_expand(png);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  png_read_update_info(png, reader.info);
  if (has_16_bits) {
    DecodePngRows<std::uint16_t>(reader, canvas);
  } else {
    DecodePngRows<std::uint8_t>(reader, canvas);
  }
  png_read_end(png, reader.info);

  png_uint_32 exif_size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(png, reader.info, &exif_size, &exif);
  return WithXmp(
      ParseExif({reinterpret_cast<const char*>(exif), exif_size}, canvas.width(), canvas.height()),
      PngXmpPacket(reader), canvas.width(), canvas.height());
}

}  // namespace tiepoint
