#include <array>
#include <cstdio>
#include <vector>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "base/fail.h"
#include "image/decoders.h"

namespace tiepoint {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr std::string_view kExifHeader("Exif\0\0", 6);

// libjpeg only asks that this does not return, and keeps no state that unwinding could lose.
[[noreturn]] void ThrowMessage(j_common_ptr codec) {
  if (codec->err->msg_code == JWRN_JPEG_EOF) Fail("the JPEG file is cut off");
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  Fail("damaged JPEG file: {}", message.data());
}

// libjpeg reports lost pixels as mere warnings, and fills in grey.
void ThrowIfPixelsAreLost(j_common_ptr codec, int /*level*/) {
  switch (codec->err->msg_code) {
    case JWRN_JPEG_EOF:
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC:
      ThrowMessage(codec);
    default:
      return;
  }
}

std::string_view ExifBlock(const jpeg_decompress_struct& codec) {
  for (const auto* marker = codec.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kExifHeader)) return data.substr(kExifHeader.size());
  }
  return {};
}

void ReadCmykRow(jpeg_decompress_struct& codec, bool colour, std::uint8_t* out) {
  std::vector<std::uint8_t> inks(std::size_t{4} * codec.output_width);
  std::uint8_t* row = inks.data();
  jpeg_read_scanlines(&codec, &row, 1);
  // Adobe's files, which nearly all are, store the light that each ink lets through.
  const int flip = codec.saw_Adobe_marker != 0 ? 0 : 255;
  for (std::size_t x = 0; x < codec.output_width; ++x) {
    const auto light = [&](int ink) { return inks[4 * x + ink] ^ flip; };
    if (colour) {
      for (int ink = 0; ink < 3; ++ink) out[3 * x + ink] = light(ink) * light(3) / 255;
    } else {
      out[x] = (299 * light(0) + 587 * light(1) + 114 * light(2)) * light(3) / (1000 * 255);
    }
  }
}

}  // namespace

PhotoMetadata DecodeJpeg(std::string_view file, const Canvas& canvas) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  errors.error_exit = ThrowMessage;
  errors.emit_message = ThrowIfPixelsAreLost;
  jpeg_create_decompress(&codec);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &codec, jpeg_destroy_decompress);

  jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_save_markers(&codec, kExifMarker, 0xFFFF);
  jpeg_read_header(&codec, TRUE);
  std::uint8_t* pixels = canvas.allocate(codec.image_width, codec.image_height);
  const std::size_t row_bytes = std::size_t{codec.image_width} * (canvas.colour ? 3 : 1);
  PhotoMetadata metadata = ParseExif(ExifBlock(codec), static_cast<int>(codec.image_width),
                                     static_cast<int>(codec.image_height));

  const bool cmyk = codec.out_color_space == JCS_CMYK;
  if (!cmyk) codec.out_color_space = canvas.colour ? JCS_RGB : JCS_GRAYSCALE;
  jpeg_start_decompress(&codec);
  while (codec.output_scanline < codec.output_height) {
    std::uint8_t* row = pixels + codec.output_scanline * row_bytes;
    if (cmyk) {
      ReadCmykRow(codec, canvas.colour, row);
    } else {
      jpeg_read_scanlines(&codec, &row, 1);
    }
  }
  return metadata;
}

}  // namespace tiepoint
