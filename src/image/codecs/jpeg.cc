#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <vector>

// <jpeglib.h> must come after <cstdio> and before <jerror.h>.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "image/codecs/decoders.h"

namespace tiepoint {
namespace {

// Segments with this marker hold EXIF or XMP.
constexpr int kJpegTagsMarker = JPEG_APP0 + 1;
// More unused bytes than this after a scan's pixels are a sign of damage. A few are allowed,
// because some encoders leave them.
constexpr int kMaxUnusedBytesAfterJpegScan = 32;

// Throws libjpeg's current message as an exception. libjpeg asks only that an error handler does
// not return, and keeps no state that unwinding could lose.
[[noreturn]] void ThrowLibjpegError(j_common_ptr codec) {
  const int code = codec->err->msg_code;
  if (code == JWRN_JPEG_EOF) FailAsCutOff("JPEG");
  if (code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED) {
    FailAsUnsupported("a 12-bit, lossless or hierarchical JPEG file");
  }
  if (code == JERR_IMAGE_TOO_BIG) {
    const auto* header = reinterpret_cast<j_decompress_ptr>(codec);
    GreyImage::CheckSize(header->image_width, header->image_height);
    FailAsUnsupported(fmt::format("a JPEG file over {} pixels on a side", JPEG_MAX_DIMENSION));
  }
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  FailAsDamaged("JPEG", message.data());
}

bool IsJpegPaddingByte(char byte) { return byte == '\0' || byte == '\xFF'; }

bool HasTooManyUnusedScanBytes(std::string_view leftover) {
  return std::ranges::count_if(leftover, std::not_fn(IsJpegPaddingByte)) >
         kMaxUnusedBytesAfterJpegScan;
}

// Returns whether the `bytes` unused bytes that libjpeg has just skipped, up to `marker`, show that
// damage made the pixels end before their data.
bool JpegScanEndedEarly(const jpeg_decompress_struct& codec, int bytes, int marker) {
  if (marker >= JPEG_RST0 && marker < JPEG_RST0 + 8) return bytes > kMaxUnusedBytesAfterJpegScan;
  const auto* end = reinterpret_cast<const char*>(codec.src->next_input_byte);
  return codec.input_scan_number > 0 && HasTooManyUnusedScanBytes({end - bytes, end});
}

// Handles libjpeg's warnings. It reports lost pixels only as warnings, and would fill them with
// grey.
void ThrowIfPixelsAreLost(j_common_ptr codec, int /*level*/) {
  switch (codec->err->msg_code) {
    case JWRN_JPEG_EOF:
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_ARITH_BAD_CODE:
    case JWRN_MUST_RESYNC:
    case JWRN_BOGUS_PROGRESSION:
      ThrowLibjpegError(codec);
    case JWRN_EXTRANEOUS_DATA: {
      const int bytes = codec->err->msg_parm.i[0];
      const int marker = codec->err->msg_parm.i[1];
      if (JpegScanEndedEarly(*reinterpret_cast<j_decompress_ptr>(codec), bytes, marker))
        ThrowLibjpegError(codec);
      return;
    }
    default:
      return;
  }
}

// Returns what follows `header` in the first saved segment that starts with it, or nothing.
std::string_view JpegSegmentAfter(std::string_view header, const jpeg_decompress_struct& codec) {
  for (const auto* marker = codec.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(header)) return data.substr(header.size());
  }
  return {};
}

// Converts a row of CMYK pixels in place, leaving the RGB pixels at its start.
void ConvertCmykToRgb(const jpeg_decompress_struct& codec, std::uint8_t* row) {
  // Nearly all CMYK files are Adobe's, which store the light that each ink lets through and not the
  // amount of ink.
  const int flip = codec.saw_Adobe_marker != 0 ? 0 : 255;
  for (std::size_t x = 0; x < codec.output_width; ++x) {
    const int black_transmittance = row[4 * x + 3] ^ flip;
    for (int ink = 0; ink < 3; ++ink) {
      row[3 * x + ink] = ((row[4 * x + ink] ^ flip) * black_transmittance + 127) / 255;
    }
  }
}

void DecodeJpegRows(jpeg_decompress_struct& codec, DecoderCanvas& canvas) {
  const bool cmyk = codec.out_color_space == JCS_CMYK;
  const bool grey = !cmyk && canvas.output_kind() == DecoderCanvas::OutputKind::kGrey;
  const bool colour = !cmyk && canvas.output_kind() == DecoderCanvas::OutputKind::kColour;
  canvas.Start(codec.image_width, codec.image_height,
               {.colour_channels = grey ? 1 : 3, .is_lossy = true});
  if (!cmyk) codec.out_color_space = grey ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_start_decompress(&codec);
  std::vector<std::uint8_t> samples(std::size_t{codec.output_width} * codec.output_components);
  for (int y = 0; y < canvas.height(); ++y) {
    std::uint8_t* row = samples.data();
    if (grey) row = canvas.GreyRow(y);
    if (colour) row = canvas.ColourRow(y);
    jpeg_read_scanlines(&codec, &row, 1);
    if (cmyk) ConvertCmykToRgb(codec, row);
    if (!grey && !colour) canvas.PutPixels(row, {.y = y, .count = canvas.width()});
  }
}

// Throws unless an end marker follows the pixels closely. An interrupted copy can leave a file of
// full length that ends in zeros, and a bad sector one with noise in it. libjpeg decodes both
// without a warning.
void RequireJpegEndMarker(const jpeg_decompress_struct& codec) {
  if (codec.unread_marker != 0) return;
  const std::string_view rest(reinterpret_cast<const char*>(codec.src->next_input_byte),
                              codec.src->bytes_in_buffer);
  if (rest.find("\xFF\xD9") == std::string_view::npos) FailAsCutOff("JPEG");
  const auto is_marker = [](char first, char second) {
    return first == '\xFF' && !IsJpegPaddingByte(second);
  };
  if (HasTooManyUnusedScanBytes({rest.begin(), std::ranges::adjacent_find(rest, is_marker)}))
    FailAsDamaged("JPEG", "its pixels end before their data");
}

}  // namespace

PhotoMetadata DecodeJpeg(std::string_view file, DecoderCanvas& canvas) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  errors.error_exit = ThrowLibjpegError;
  errors.emit_message = ThrowIfPixelsAreLost;
  jpeg_create_decompress(&codec);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &codec, jpeg_destroy_decompress);

  jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_save_markers(&codec, kJpegTagsMarker, 0xFFFF);
  jpeg_read_header(&codec, /*require_image=*/TRUE);
  DecodeJpegRows(codec, canvas);
  if (jpeg_input_complete(&codec) == FALSE) RequireJpegEndMarker(codec);
  return WithXmp(ParseExif(JpegSegmentAfter(kExifHeader, codec), canvas.width(), canvas.height()),
                 JpegSegmentAfter(kJpegXmpHeader, codec), canvas.width(), canvas.height());
}

}  // namespace tiepoint
