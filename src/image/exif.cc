#include "image/exif.h"

#include <fmt/format.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace tiepoint {
namespace {

constexpr double kFullFrameDiagonalMm = 43.2666;

// Focal lengths outside this range, in long sides of the image, come from broken tags.
constexpr double kLeastFocal = 0.1;
constexpr double kMostFocal = 100;

class Tags {
 public:
  explicit Tags(std::string_view tiff) : data_(exif_data_new(), exif_data_unref) {
    if (!data_) throw std::bad_alloc();
    // Otherwise libexif invents the tags that the standard requires.
    exif_data_unset_option(data_.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    const std::string block = std::string("Exif\0\0", 6).append(tiff);
    exif_data_load_data(data_.get(), reinterpret_cast<const unsigned char*>(block.data()),
                        block.size());
  }

  std::string Text(ExifIfd ifd, int tag) const {
    const ExifEntry* entry = Find(ifd, tag);
    if (entry == nullptr || entry->format != EXIF_FORMAT_ASCII) return {};
    std::string text(entry->data, std::find(entry->data, entry->data + entry->size, 0));
    text.erase(text.find_last_not_of(' ') + 1);
    return text;
  }

  std::optional<double> Number(ExifIfd ifd, int tag, std::size_t index = 0) const {
    const ExifEntry* entry = Find(ifd, tag);
    if (entry == nullptr) return std::nullopt;
    const std::size_t size = exif_format_get_size(entry->format);
    if ((index + 1) * size > entry->size) return std::nullopt;
    const unsigned char* bytes = entry->data + index * size;
    const ExifByteOrder order = exif_data_get_byte_order(data_.get());
    switch (entry->format) {
      case EXIF_FORMAT_BYTE:
        return *bytes;
      case EXIF_FORMAT_SHORT:
        return exif_get_short(bytes, order);
      case EXIF_FORMAT_LONG:
        return exif_get_long(bytes, order);
      case EXIF_FORMAT_RATIONAL:
        return Quotient(exif_get_rational(bytes, order));
      case EXIF_FORMAT_SRATIONAL:
        return Quotient(exif_get_srational(bytes, order));
      default:
        return std::nullopt;
    }
  }

  // 0 if the tag is missing, which is also how cameras write "unknown".
  double Setting(ExifTag tag) const { return Number(EXIF_IFD_EXIF, tag).value_or(0); }

 private:
  const ExifEntry* Find(ExifIfd ifd, int tag) const {
    const ExifEntry* entry = exif_content_get_entry(data_->ifd[ifd], static_cast<ExifTag>(tag));
    return entry != nullptr && entry->data != nullptr ? entry : nullptr;
  }

  template <class Rational>
  static std::optional<double> Quotient(Rational value) {
    if (value.denominator == 0) return std::nullopt;
    return static_cast<double>(value.numerator) / value.denominator;
  }

  std::unique_ptr<ExifData, void (*)(ExifData*)> data_;
};

double FocalFromSensorResolution(const Tags& tags, int long_side) {
  const int unit = static_cast<int>(tags.Setting(EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT));
  const double unit_mm = unit == 3 ? 10 : unit == 4 ? 1 : unit == 5 ? 0.001 : 25.4;
  // The resolution counts the pixels of the photo as it was taken.
  const double original_long_side =
      std::max(tags.Setting(EXIF_TAG_PIXEL_X_DIMENSION), tags.Setting(EXIF_TAG_PIXEL_Y_DIMENSION));
  const double resized = original_long_side > 0 ? long_side / original_long_side : 1;
  return tags.Setting(EXIF_TAG_FOCAL_LENGTH) * tags.Setting(EXIF_TAG_FOCAL_PLANE_X_RESOLUTION) /
         unit_mm * resized;
}

std::optional<double> FocalInPixels(const Tags& tags, int width, int height) {
  const int long_side = std::max(width, height);
  const double from_equivalent = tags.Setting(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM) /
                                 kFullFrameDiagonalMm * std::hypot(width, height);
  for (const double focal : {from_equivalent, FocalFromSensorResolution(tags, long_side)}) {
    if (focal >= kLeastFocal * long_side && focal <= kMostFocal * long_side) return focal;
  }
  return std::nullopt;
}

std::optional<double> Degrees(const Tags& tags, int tag, int hemisphere_tag, char negative) {
  const std::optional<double> whole = tags.Number(EXIF_IFD_GPS, tag, 0);
  if (!whole) return std::nullopt;
  const double degrees = *whole + tags.Number(EXIF_IFD_GPS, tag, 1).value_or(0) / 60 +
                         tags.Number(EXIF_IFD_GPS, tag, 2).value_or(0) / 3600;
  return tags.Text(EXIF_IFD_GPS, hemisphere_tag).starts_with(negative) ? -degrees : degrees;
}

std::optional<GpsFix> Gps(const Tags& tags) {
  const auto latitude = Degrees(tags, EXIF_TAG_GPS_LATITUDE, EXIF_TAG_GPS_LATITUDE_REF, 'S');
  const auto longitude = Degrees(tags, EXIF_TAG_GPS_LONGITUDE, EXIF_TAG_GPS_LONGITUDE_REF, 'W');
  if (!latitude || !longitude) return std::nullopt;
  const bool no_fix = *latitude == 0 && *longitude == 0;
  if (no_fix || std::abs(*latitude) > 90 || std::abs(*longitude) > 180) return std::nullopt;
  GpsFix fix{*latitude, *longitude, tags.Number(EXIF_IFD_GPS, EXIF_TAG_GPS_ALTITUDE)};
  if (fix.altitude_m && tags.Number(EXIF_IFD_GPS, EXIF_TAG_GPS_ALTITUDE_REF) == 1) {
    fix.altitude_m = -*fix.altitude_m;
  }
  return fix;
}

}  // namespace

PhotoMetadata ParseExif(std::string_view tiff, int width, int height) {
  PhotoMetadata metadata;
  if (tiff.empty()) return metadata;
  const Tags tags(tiff);
  const std::string make = tags.Text(EXIF_IFD_0, EXIF_TAG_MAKE);
  const std::string model = tags.Text(EXIF_IFD_0, EXIF_TAG_MODEL);
  if (!make.empty() || !model.empty()) {
    metadata.camera =
        fmt::format("{} {} {:g} mm", make, model, tags.Setting(EXIF_TAG_FOCAL_LENGTH));
  }
  metadata.focal_px = FocalInPixels(tags, width, height);
  const double orientation = tags.Number(EXIF_IFD_0, EXIF_TAG_ORIENTATION).value_or(1);
  if (orientation >= 1 && orientation <= 8) metadata.orientation = static_cast<int>(orientation);
  metadata.gps = Gps(tags);
  return metadata;
}

}  // namespace tiepoint
