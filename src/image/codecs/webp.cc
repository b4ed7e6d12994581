#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "image/codecs/bytes.h"
#include "image/codecs/decoders.h"

namespace tiepoint {
namespace {

// Every kind of WebP file declares its size within this many bytes of its start.
constexpr std::size_t kWebpHeaderBytesHoldingSize = 30;
// The value of WebPBitstreamFeatures::format for a lossless file.
constexpr int kWebpLosslessFormatCode = 2;

void ThrowIfLibwebpFailed(VP8StatusCode status, std::string_view cause) {
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status != VP8_STATUS_OK) FailAsDamaged("WebP", cause);
}

// Returns a view of the file's chunk with this name, which is empty if there is none.
std::string_view WebpChunkNamed(const char* name, const WebPData& file) {
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&file),
                                                                    WebPDemuxDelete);
  WebPChunkIterator found{};
  if (!chunks || WebPDemuxGetChunk(chunks.get(), name, 1, &found) == 0) return {};
  const std::string_view block(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return block;
}

}  // namespace

PhotoMetadata DecodeWebp(std::string_view file, DecoderCanvas& canvas) {
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
  WebPDecoderConfig config{};
  if (WebPInitDecoderConfig(&config) == 0) Fail("libwebp is not the version that was built for");
  WebPBitstreamFeatures& header = config.input;
  // Only the file's start is passed, because with all of it libwebp would not report a declared
  // size that the pixels contradict.
  if (WebPGetInfo(data.bytes, std::min(data.size, kWebpHeaderBytesHoldingSize), &header.width,
                  &header.height) != 0) {
    GreyImage::CheckSize(header.width, header.height);
    if (canvas.output_kind() == DecoderCanvas::OutputKind::kSizeOnly)
      canvas.Start(header.width, header.height, {});
  }
  if (file.size() < 8 + UnsignedIntegerAt(file, 4, 4, std::endian::little)) FailAsCutOff("WebP");
  ThrowIfLibwebpFailed(WebPGetFeatures(data.bytes, data.size, &header), "its header is not valid");
  if (header.has_animation != 0) FailAsUnsupported("an animated WebP file");
  const bool has_alpha = header.has_alpha != 0;
  canvas.Start(header.width, header.height,
               {.colour_channels = 3,
                .has_alpha = has_alpha,
                .is_lossy = header.format != kWebpLosslessFormatCode});

  config.output.colorspace = has_alpha ? MODE_RGBA : MODE_RGB;
  const std::unique_ptr<WebPDecBuffer, void (*)(WebPDecBuffer*)> owner(&config.output,
                                                                       WebPFreeDecBuffer);
  ThrowIfLibwebpFailed(WebPDecode(data.bytes, data.size, &config), "its pixels cannot be decoded");
  const WebPRGBABuffer& rows = config.output.u.RGBA;
  for (int y = 0; y < canvas.height(); ++y) {
    canvas.PutPixels(rows.rgba + std::ptrdiff_t{y} * rows.stride,
                     {.y = y, .count = canvas.width()});
  }
  return WithXmp(ParseExif(WebpChunkNamed("EXIF", data), canvas.width(), canvas.height()),
                 WebpChunkNamed("XMP ", data), canvas.width(), canvas.height());
}

}  // namespace tiepoint
