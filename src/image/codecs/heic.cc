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

namespace tiepoint {
namespace {

const SharedLibrary& Library() {
  static const SharedLibrary library("libheif.so.1", "a HEIC file");
  return library;
}

#define TIEPOINT_HEIF(name) TIEPOINT_SYMBOL(Library(), heif_##name)

template <class T, class Released = T>
using Owner = std::unique_ptr<T, void (*)(Released*)>;

void Check(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data) FailAsCutOff("HEIC");
  // These are the words with which older versions refuse the gain map that iOS 18 adds.
  for (const char* words :
       {"Too many auxiliary image references", "Metadata not correctly assigned"}) {
    if (std::string_view(error.message).find(words) == std::string_view::npos) continue;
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
  FailAsDamaged("HEIC", error.message);
}

std::string ExifBlock(const heif_image_handle* handle) {
  heif_item_id id = 0;
  if (TIEPOINT_HEIF(image_handle_get_list_of_metadata_block_IDs)(handle, "Exif", &id, 1) < 1) {
    return {};
  }
  std::string item(TIEPOINT_HEIF(image_handle_get_metadata_size)(handle, id), '\0');
  Check(TIEPOINT_HEIF(image_handle_get_metadata)(handle, id, item.data()));
  // The item starts with the number of bytes to skip.
  return std::string(Slice(item, 4 + NumberAt(item, 0, 4)));
}

struct DecodedRows {
  void RequireSize(std::int64_t least_width, std::int64_t least_height) const {
    if (width < least_width || height < least_height) {
      FailAsDamaged("HEIC", "it has fewer pixels than its header says");
    }
  }

  const std::uint8_t* start = nullptr;
  int stride = 0;
  int width = 0;
  int height = 0;
};

// From RGB as it is stored.
void PutCropped(const DecodedRows& rows, const HeifCrop& crop, Canvas& canvas) {
  rows.RequireSize(crop.left + crop.width, crop.top + crop.height);
  for (int y = 0; y < canvas.height(); ++y) {
    canvas.Put(rows.start + (crop.top + y) * rows.stride + 3 * crop.left,
               {.y = y, .count = canvas.width()});
  }
}

// From RGBA as it is shown.
void PutTurnedBack(const DecodedRows& rows, const HeifCrop& crop, Canvas& canvas) {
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
      std::copy_n(rows.start + shown_y * rows.stride + 4 * shown_x, 4, &row[4 * x]);
    }
    canvas.Put(row.data(), {.y = y, .count = canvas.width()});
  }
}

void ReadPixels(const heif_image_handle* handle, const HeifCrop& crop, Canvas& canvas) {
  const bool alpha = TIEPOINT_HEIF(image_handle_has_alpha_channel)(handle) != 0;
  canvas.Start(crop.width, crop.height, {.colours = 3, .alpha = alpha, .lossy = true});

  const Owner<heif_decoding_options> options(TIEPOINT_HEIF(decoding_options_alloc)(),
                                             &TIEPOINT_HEIF(decoding_options_free));
  // libheif 1.15 crops and turns the alpha whatever it is told, so the colours must follow.
  options->ignore_transformations = alpha ? 0 : 1;
  options->strict_decoding = 1;  // Or later versions fill in the tiles that are lost.
  options->convert_hdr_to_8bit = 1;
  heif_image* decoded = nullptr;
  const heif_error error = TIEPOINT_HEIF(decode_image)(
      handle, &decoded, heif_colorspace_RGB,
      alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB, options.get());
  const Owner<heif_image, const heif_image> image(decoded, &TIEPOINT_HEIF(image_release));
  Check(error);

  constexpr heif_channel kPlane = heif_channel_interleaved;
  DecodedRows rows{.width = TIEPOINT_HEIF(image_get_width)(decoded, kPlane),
                   .height = TIEPOINT_HEIF(image_get_height)(decoded, kPlane)};
  rows.start = TIEPOINT_HEIF(image_get_plane_readonly)(decoded, kPlane, &rows.stride);
  alpha ? PutTurnedBack(rows, crop, canvas) : PutCropped(rows, crop, canvas);
}

}  // namespace

PhotoMetadata DecodeHeic(std::string_view file, Canvas& canvas) {
  const HeifCrop crop = ReadHeifCrop(file);
  static const heif_error started = TIEPOINT_HEIF(init)(nullptr);
  Check(started);
  if (TIEPOINT_HEIF(have_decoder_for_format)(heif_compression_HEVC) == 0)
    Fail("this machine's libheif has no HEVC decoder; install libheif-plugin-libde265");
  const Owner<heif_context> context(TIEPOINT_HEIF(context_alloc)(), &TIEPOINT_HEIF(context_free));
  // The caller decodes a photo on each thread that it may use.
  TIEPOINT_HEIF(context_set_max_decoding_threads)(context.get(), 0);
  Check(TIEPOINT_HEIF(context_read_from_memory_without_copy)(context.get(), file.data(),
                                                             file.size(), nullptr));
  heif_image_handle* primary = nullptr;
  Check(TIEPOINT_HEIF(context_get_primary_image_handle)(context.get(), &primary));
  const Owner<heif_image_handle, const heif_image_handle> handle(
      primary, &TIEPOINT_HEIF(image_handle_release));

  ReadPixels(primary, crop, canvas);
  PhotoMetadata metadata = ParseExif(ExifBlock(primary), canvas.width(), canvas.height());
  metadata.orientation = crop.orientation;  // Viewers of HEIF ignore EXIF's.
  return metadata;
}

}  // namespace tiepoint
