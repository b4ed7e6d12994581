#include "image/exif_writer.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <vector>

namespace tiepoint {
namespace {

// Adds a tag of `count` values to a directory, and returns their bytes, which are all 0.
unsigned char* AddExifEntry(ExifContent* directory, int tag, ExifFormat format, std::size_t count) {
  const std::unique_ptr<ExifEntry, void (*)(ExifEntry*)> entry(exif_entry_new(), exif_entry_unref);
  if (!entry) throw std::bad_alloc();
  entry->tag = static_cast<ExifTag>(tag);
  entry->format = format;
  entry->components = count;
  entry->size = count * exif_format_get_size(format);
  entry->data = static_cast<unsigned char*>(std::calloc(entry->size, 1));
  if (entry->data == nullptr) throw std::bad_alloc();
  unsigned char* const values = entry->data;
  exif_content_add_entry(directory, entry.get());
  if (entry->parent != directory) throw std::bad_alloc();
  return values;
}

void AddExifText(ExifContent* directory, int tag, std::string_view text) {
  std::ranges::copy(text, AddExifEntry(directory, tag, EXIF_FORMAT_ASCII, text.size() + 1));
}

void AddExifRationals(ExifContent* directory, int tag, const std::vector<ExifRational>& values) {
  unsigned char* bytes = AddExifEntry(directory, tag, EXIF_FORMAT_RATIONAL, values.size());
  for (const ExifRational value : values) {
    exif_set_rational(bytes, exif_data_get_byte_order(directory->parent), value);
    bytes += exif_format_get_size(EXIF_FORMAT_RATIONAL);
  }
}

// Returns the size of an angle as degrees, minutes and seconds, to a millionth of a second.
std::vector<ExifRational> SexagesimalAngle(double degrees) {
  constexpr ExifLong kPerSecond = 1'000'000;
  constexpr std::int64_t kPerMinute = std::int64_t{60} * kPerSecond;
  const std::int64_t parts = std::llround(std::abs(degrees) * 60 * kPerMinute);
  return {{static_cast<ExifLong>(parts / kPerMinute / 60), 1},
          {static_cast<ExifLong>(parts / kPerMinute % 60), 1},
          {static_cast<ExifLong>(parts % kPerMinute), kPerSecond}};
}

void AddExifPosition(ExifContent* gps, const GpsFix& position) {
  // This is version 2.0.0.0.
  *AddExifEntry(gps, EXIF_TAG_GPS_VERSION_ID, EXIF_FORMAT_BYTE, 4) = 2;
  AddExifText(gps, EXIF_TAG_GPS_LATITUDE_REF, position.latitude_degrees < 0 ? "S" : "N");
  AddExifRationals(gps, EXIF_TAG_GPS_LATITUDE, SexagesimalAngle(position.latitude_degrees));
  AddExifText(gps, EXIF_TAG_GPS_LONGITUDE_REF, position.longitude_degrees < 0 ? "W" : "E");
  AddExifRationals(gps, EXIF_TAG_GPS_LONGITUDE, SexagesimalAngle(position.longitude_degrees));
  if (!position.altitude_m) return;
  *AddExifEntry(gps, EXIF_TAG_GPS_ALTITUDE_REF, EXIF_FORMAT_BYTE, 1) =
      *position.altitude_m < 0 ? 1 : 0;
  const auto millimetres = static_cast<ExifLong>(std::lround(1e3 * std::abs(*position.altitude_m)));
  AddExifRationals(gps, EXIF_TAG_GPS_ALTITUDE, {{millimetres, 1000}});
}

}  // namespace

std::string EncodeExif(std::string_view model, const std::optional<GpsFix>& position) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  if (!model.empty()) AddExifText(data->ifd[EXIF_IFD_0], EXIF_TAG_MODEL, model);
  if (position) AddExifPosition(data->ifd[EXIF_IFD_GPS], *position);
  unsigned char* bytes = nullptr;
  unsigned int byte_count = 0;
  exif_data_save_data(data.get(), &bytes, &byte_count);
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(bytes, std::free);
  if (!owner) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes), byte_count};
}

}  // namespace tiepoint
