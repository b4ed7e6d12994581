#include "video/frame_jpeg.h"

#include <array>
#include <cstdio>
#include <vector>

// clang-format off
#include <jpeglib.h>  // It needs <cstdio> before it, and the next needs it.
#include <jerror.h>
// clang-format on

#include "base/fail.h"
#include "base/inline.h"

namespace tiepoint {
namespace {

constexpr int kQuality = 95;

[[noreturn]] void ThrowMessage(j_common_ptr codec) {
  if (codec->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  Fail("cannot make a JPEG of a frame: {}", message.data());
}

// Unlike jpeg_mem_dest(), it loses no memory when an error is thrown.
struct StringDestination : jpeg_destination_mgr {
  StringDestination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr codec) { Of(codec).Grow(); };
    empty_output_buffer = [](j_compress_ptr codec) -> boolean {
      Of(codec).Grow();
      return TRUE;
    };
    term_destination = [](j_compress_ptr codec) {
      Of(codec).bytes.resize(Of(codec).bytes.size() - codec->dest->free_in_buffer);
    };
  }

  static StringDestination& Of(j_compress_ptr codec) {
    return static_cast<StringDestination&>(*codec->dest);
  }

  void Grow() {
    const std::size_t used = bytes.size();
    free_in_buffer = 1 << 16;
    bytes.resize(used + free_in_buffer);
    next_output_byte = reinterpret_cast<JOCTET*>(bytes.data() + used);
  }

  std::string bytes;
};

std::uint8_t ToByte(float value) {
  return static_cast<std::uint8_t>(Clamp(value + 0.5F, 0.F, 255.F));
}

// Chroma is repeated, not interpolated: JPEG averages the same four pixels again.
void ConvertRow(const VideoFrame& frame, int y, std::uint8_t* rgb) {
  const float black = frame.full_range ? 0 : 16;
  const float luma_gain = frame.full_range ? 1 : 255.F / 219;
  const float chroma_gain = frame.full_range ? 1 : 255.F / 224;
  const auto [red_share, blue_share] = frame.matrix;
  const float red_gain = 2 * (1 - red_share) * chroma_gain;
  const float blue_gain = 2 * (1 - blue_share) * chroma_gain;
  const float green_gain = -1 / (1 - red_share - blue_share);
  const std::uint8_t* luma = frame.luma.Row(y);
  const std::uint8_t* red_chroma = frame.red_chroma.Row(y / 2);
  const std::uint8_t* blue_chroma = frame.blue_chroma.Row(y / 2);
  for (int x = 0, width = frame.luma.width(); x < width; ++x) {
    const int pair = x / 2;
    const float grey = (luma[x] - black) * luma_gain;
    const float red = (red_chroma[pair] - 128) * red_gain;
    const float blue = (blue_chroma[pair] - 128) * blue_gain;
    rgb[3 * x] = ToByte(grey + red);
    rgb[3 * x + 1] = ToByte(grey + (red_share * red + blue_share * blue) * green_gain);
    rgb[3 * x + 2] = ToByte(grey + blue);
  }
}

}  // namespace

std::string EncodeJpeg(const VideoFrame& frame, std::string_view comment) {
  jpeg_error_mgr errors{};
  StringDestination destination;
  jpeg_compress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  errors.error_exit = ThrowMessage;
  jpeg_create_compress(&codec);
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> owner(
      &codec, jpeg_destroy_compress);

  codec.dest = &destination;
  codec.image_width = frame.luma.width();
  codec.image_height = frame.luma.height();
  codec.input_components = 3;
  codec.in_color_space = JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, kQuality, TRUE);
  jpeg_start_compress(&codec, TRUE);
  jpeg_write_marker(&codec, JPEG_COM, reinterpret_cast<const JOCTET*>(comment.data()),
                    comment.size());
  std::vector<std::uint8_t> samples(3 * std::size_t{codec.image_width});
  for (int y = 0; y < frame.luma.height(); ++y) {
    std::uint8_t* row = samples.data();
    ConvertRow(frame, y, row);
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  return std::move(destination.bytes);
}

}  // namespace tiepoint
