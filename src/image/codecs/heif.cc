#include <libheif/heif.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/shared_library.h"
#include "image/codecs/bytes.h"
#include "image/codecs/decoders.h"
#include "image/codecs/heif_boxes.h"
#include "image/file_format.h"

namespace tiepoint {
namespace {

// Returns libheif, which is loaded on first use because it would double the program's start-up
// time.
const SharedLibrary& Libheif() {
  static const SharedLibrary library("libheif.so.1", "a HEIC or AVIF file");
  return library;
}

// Looks up the function heif_NAME in the loaded library.
#define TIEPOINT_HEIF(name) TIEPOINT_SYMBOL(Libheif(), heif_##name)

// Owns a libheif object. `Released` is the type that its release function takes a pointer to.
template <class T, class Released = T>
using LibheifPointer = std::unique_ptr<T, void (*)(Released*)>;

// Turns a libheif error into an Error that tells damage from a limit of this machine's libheif.
void ThrowIfLibheifFailed(const heif_error& error, std::string_view format) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data) FailAsCutOff(format);
  // Versions before 1.18 refuse the gain map that iOS 18 adds, with one of these messages.
  for (const char* known_message :
       {"Too many auxiliary image references", "Metadata not correctly assigned"}) {
    if (std::string_view(error.message).find(known_message) == std::string_view::npos) continue;
    Fail(
        "it needs libheif 1.18 or later, as photos from iOS 18 do, and this machine has {}; "
        "install a newer one, or convert it to JPEG",
        TIEPOINT_HEIF(get_version)());
  }
  if (error.code == heif_error_Unsupported_feature ||
      error.code == heif_error_Unsupported_filetype ||
      error.code == heif_error_Plugin_loading_error) {
    Fail("this machine's libheif cannot decode it ({}); convert it to JPEG", error.message);
  }
  FailAsDamaged(format, error.message);
}

// Throws unless libheif has a decoder for the codec of HEIC or of AVIF, whichever `format` names.
void RequireDecoderFor(std::string_view format) {
  const bool is_avif = format == kAvifFormatName;
  const auto codec = is_avif ? heif_compression_AV1 : heif_compression_HEVC;
  if (TIEPOINT_HEIF(have_decoder_for_format)(codec) != 0) return;
  Fail("this machine's libheif has no decoder for {}; install libheif-plugin-{}", format,
       is_avif ? "dav1d" : "libde265");
}

// Returns the image's EXIF block, or an empty string if it has none.
std::string HeifExifBlock(const heif_image_handle* handle, std::string_view format) {
  heif_item_id id = 0;
  if (TIEPOINT_HEIF(image_handle_get_list_of_metadata_block_IDs)(handle, "Exif", &id, 1) < 1) {
    return {};
  }
  std::string item(TIEPOINT_HEIF(image_handle_get_metadata_size)(handle, id), '\0');
  ThrowIfLibheifFailed(TIEPOINT_HEIF(image_handle_get_metadata)(handle, id, item.data()), format);
  // The item starts with four bytes that give the offset of the EXIF data after them.
  return std::string(ClampedSubstring(item, 4 + UnsignedIntegerAt(item, 0, 4)));
}

// Returns the image's XMP packet, or an empty string if it has none that can be read.
std::string HeifXmpPacket(const heif_image_handle* handle) {
  std::vector<heif_item_id> ids(
      TIEPOINT_HEIF(image_handle_get_number_of_metadata_blocks)(handle, "mime"));
  TIEPOINT_HEIF(image_handle_get_list_of_metadata_block_IDs)(handle, "mime", ids.data(),
                                                             static_cast<int>(ids.size()));
  for (const heif_item_id id : ids) {
    const char* type = TIEPOINT_HEIF(image_handle_get_metadata_content_type)(handle, id);
    if (type == nullptr || std::string_view(type) != "application/rdf+xml") continue;
    std::string item(TIEPOINT_HEIF(image_handle_get_metadata_size)(handle, id), '\0');
    if (TIEPOINT_HEIF(image_handle_get_metadata)(handle, id, item.data()).code == heif_error_Ok)
      return item;
  }
  return {};
}

// A view of the interleaved 8-bit pixels that libheif has decoded.
struct DecodedHeifPixels {
  void RequireSize(std::int64_t min_width, std::int64_t min_height) const {
    if (width < min_width || height < min_height) {
      FailAsDamaged(format, "it has fewer pixels than its header says");
    }
  }

  // The name of the file's format, for messages.
  std::string_view format;
  const std::uint8_t* start = nullptr;
  int stride_bytes = 0;
  int width = 0;
  int height = 0;
};

// Crops RGB rows that libheif has left as they are stored, and puts them on the canvas.
void PutCroppedOnCanvas(const DecodedHeifPixels& rows, const HeifCrop& crop,
                        DecoderCanvas& canvas) {
  rows.RequireSize(crop.left + crop.width, crop.top + crop.height);
  for (int y = 0; y < canvas.height(); ++y) {
    canvas.PutPixels(rows.start + (crop.top + y) * rows.stride_bytes + 3 * crop.left,
                     {.y = y, .count = canvas.width()});
  }
}

// Puts RGBA rows that libheif has cropped and turned upright on the canvas, undoing the turn.
void PutInStoredOrientation(const DecodedHeifPixels& rows, const HeifCrop& crop,
                            DecoderCanvas& canvas) {
  const int code = crop.orientation;
  const bool transposed = code >= 5;
  const bool from_right = code == 2 || code == 3 || code == 6 || code == 7;
  const bool from_below = code == 3 || code == 4 || code == 7 || code == 8;
  const std::int64_t shown_width = transposed ? crop.height : crop.width;
  const std::int64_t shown_height = transposed ? crop.width : crop.height;
  rows.RequireSize(shown_width, shown_height);
  std::vector<std::uint8_t> row(4 * crop.width);
  for (int y = 0; y < canvas.height(); ++y) {
    for (int x = 0; x < canvas.width(); ++x) {
      const auto [across, down] = transposed ? std::pair(y, x) : std::pair(x, y);
      const std::int64_t shown_x = from_right ? shown_width - 1 - across : across;
      const std::int64_t shown_y = from_below ? shown_height - 1 - down : down;
      std::copy_n(rows.start + shown_y * rows.stride_bytes + 4 * shown_x, 4, &row[4 * x]);
    }
    canvas.PutPixels(row.data(), {.y = y, .count = canvas.width()});
  }
}

void DecodeHeifPixels(const heif_image_handle* handle, const HeifCrop& crop,
                      std::string_view format, DecoderCanvas& canvas) {
  const bool has_alpha = TIEPOINT_HEIF(image_handle_has_alpha_channel)(handle) != 0;
  canvas.Start(crop.width, crop.height,
               {.colour_channels = 3, .has_alpha = has_alpha, .is_lossy = true});

  const LibheifPointer<heif_decoding_options> options(TIEPOINT_HEIF(decoding_options_alloc)(),
                                                      &TIEPOINT_HEIF(decoding_options_free));
  // libheif 1.15 crops and turns an alpha channel whatever it is told, so an image that has one
  // must have its colours transformed too.
  options->ignore_transformations = has_alpha ? 0 : 1;
  // Without strict decoding, later versions of libheif silently fill in tiles that are lost.
  options->strict_decoding = 1;
  options->convert_hdr_to_8bit = 1;
  heif_image* decoded = nullptr;
  const heif_error error = TIEPOINT_HEIF(decode_image)(
      handle, &decoded, heif_colorspace_RGB,
      has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB, options.get());
  const LibheifPointer<heif_image, const heif_image> image(decoded, &TIEPOINT_HEIF(image_release));
  ThrowIfLibheifFailed(error, format);

  constexpr heif_channel kPlane = heif_channel_interleaved;
  DecodedHeifPixels rows{.format = format,
                         .width = TIEPOINT_HEIF(image_get_width)(decoded, kPlane),
                         .height = TIEPOINT_HEIF(image_get_height)(decoded, kPlane)};
  rows.start = TIEPOINT_HEIF(image_get_plane_readonly)(decoded, kPlane, &rows.stride_bytes);
  if (has_alpha) {
    PutInStoredOrientation(rows, crop, canvas);
  } else {
    PutCroppedOnCanvas(rows, crop, canvas);
  }
}

}  // namespace

PhotoMetadata DecodeHeif(std::string_view file, DecoderCanvas& canvas) {
  const std::string_view format = FormatOf(file).name;
  const HeifCrop crop = ReadHeifCrop(file);
  static const heif_error started = TIEPOINT_HEIF(init)(nullptr);
  ThrowIfLibheifFailed(started, format);
  RequireDecoderFor(format);
  const LibheifPointer<heif_context> context(TIEPOINT_HEIF(context_alloc)(),
                                             &TIEPOINT_HEIF(context_free));
  // libheif gets no threads of its own, because the caller already decodes a photo on each thread.
  TIEPOINT_HEIF(context_set_max_decoding_threads)(context.get(), 0);
  ThrowIfLibheifFailed(TIEPOINT_HEIF(context_read_from_memory_without_copy)(
                           context.get(), file.data(), file.size(), nullptr),
                       format);
  heif_image_handle* primary = nullptr;
  ThrowIfLibheifFailed(TIEPOINT_HEIF(context_get_primary_image_handle)(context.get(), &primary),
                       format);
  const LibheifPointer<heif_image_handle, const heif_image_handle> handle(
      primary, &TIEPOINT_HEIF(image_handle_release));

  DecodeHeifPixels(primary, crop, format, canvas);
  PhotoMetadata metadata =
      ParseExif(HeifExifBlock(primary, format), canvas.width(), canvas.height());
  // HEIF viewers follow the file's own properties, and ignore EXIF's orientation.
  metadata.orientation = crop.orientation;
  return WithXmp(std::move(metadata), HeifXmpPacket(primary), canvas.width(), canvas.height());
}

}  // namespace tiepoint
