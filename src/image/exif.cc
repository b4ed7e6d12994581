#include "image/exif.h"

#include <fmt/format.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <memory>

#include "base/hash.h"
#include "image/codecs/bytes.h"

namespace tiepoint {
namespace {

constexpr double kFullFrameDiagonalMm = 43.2666;

// Focal lengths outside this range, in long sides of the image, come from broken tags.
constexpr double kLeastFocal = 0.1;
constexpr double kMostFocal = 100;

// Raw converters trim a few pixels from each edge, which does not make a crop.
constexpr double kShapeTolerance = 0.01;

constexpr double kMaxDigitalZoom = 200;
constexpr int kBodySerialNumberTag = 0xA431;
constexpr int kLensSerialNumberTag = 0xA435;
constexpr int kDngSerialNumberTag = 0xC62F;

class BlockDirectory : public ExifDirectory {
 public:
  BlockDirectory(ExifData* data, ExifIfd ifd)
      : content_(data->ifd[ifd]), order_(exif_data_get_byte_order(data)) {}

  std::string Text(int tag) const override {
    const ExifEntry* entry = Find(tag);
    if (entry == nullptr || entry->format != EXIF_FORMAT_ASCII) return {};
    return {entry->data, std::find(entry->data, entry->data + entry->size, 0)};
  }

  std::optional<double> Number(int tag, std::size_t index) const override {
    const ExifEntry* entry = Find(tag);
    if (entry == nullptr) return std::nullopt;
    const std::size_t size = exif_format_get_size(entry->format);
    if ((index + 1) * size > entry->size) return std::nullopt;
    const unsigned char* bytes = entry->data + index * size;
    switch (entry->format) {
      case EXIF_FORMAT_BYTE:
        return *bytes;
      case EXIF_FORMAT_SHORT:
        return exif_get_short(bytes, order_);
      case EXIF_FORMAT_LONG:
        return exif_get_long(bytes, order_);
      case EXIF_FORMAT_RATIONAL:
        return Quotient(exif_get_rational(bytes, order_));
      case EXIF_FORMAT_SRATIONAL:
        return Quotient(exif_get_srational(bytes, order_));
      case EXIF_FORMAT_DOUBLE:  // Against the standard, but Pillow writes it.
        return Finite(std::bit_cast<double>(
            NumberAt({reinterpret_cast<const char*>(bytes), size}, 0, size,
                     order_ == EXIF_BYTE_ORDER_INTEL ? std::endian::little : std::endian::big)));
      default:
        return std::nullopt;
    }
  }

 private:
  const ExifEntry* Find(int tag) const {
    const ExifEntry* entry = exif_content_get_entry(content_, static_cast<ExifTag>(tag));
    return entry != nullptr && entry->data != nullptr ? entry : nullptr;
  }

  static std::optional<double> Finite(double value) {
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
  }

  template <class Rational>
  static std::optional<double> Quotient(Rational value) {
    if (value.denominator == 0) return std::nullopt;
    return static_cast<double>(value.numerator) / value.denominator;
  }

  ExifContent* content_;
  ExifByteOrder order_;
};

// 0 if the tag is missing, which is also how cameras write "unknown".
double Setting(const ExifDirectory& directory, int tag) {
  return directory.Number(tag, 0).value_or(0);
}

std::string Trimmed(std::string text) { return text.erase(text.find_last_not_of(' ') + 1); }

// A size that turning the photo does not change.
struct Sides {
  Sides(double width, double height)
      : longer(std::max(width, height)), shorter(std::min(width, height)) {}

  double longer;
  double shorter;
};

// The whole frame that the camera took, in the stored image's pixels. Empty if the image was
// cropped in a way that hides whether it was also resized.
std::optional<Sides> WholeFrame(Sides taken, Sides stored) {
  if (taken.shorter <= 0) return stored;
  const double shorter_if_resized = taken.shorter * stored.longer / taken.longer;
  if (std::abs(stored.shorter - shorter_if_resized) <= 1 + kShapeTolerance * stored.shorter) {
    return stored;
  }
  const bool keeps_one_side = (stored.longer == taken.longer && stored.shorter < taken.shorter) ||
                              (stored.shorter == taken.shorter && stored.longer < taken.longer);
  return keeps_one_side ? std::optional(taken) : std::nullopt;
}

double PixelsPerMillimetre(const ExifDirectory& photo) {
  const double unit = Setting(photo, EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT);
  const double unit_mm = unit == 3 ? 10 : unit == 4 ? 1 : unit == 5 ? 0.001 : 25.4;
  return Setting(photo, EXIF_TAG_FOCAL_PLANE_X_RESOLUTION) / unit_mm;
}

std::optional<double> FocalInPixels(const ExifDirectory& photo, Sides stored) {
  const Sides taken(Setting(photo, EXIF_TAG_PIXEL_X_DIMENSION),
                    Setting(photo, EXIF_TAG_PIXEL_Y_DIMENSION));
  const std::optional<Sides> frame = WholeFrame(taken, stored);
  if (!frame) return std::nullopt;
  const double from_equivalent = Setting(photo, EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM) /
                                 kFullFrameDiagonalMm * std::hypot(frame->longer, frame->shorter);
  // The resolution counts the pixels of the photo as it was taken.
  const double resized = taken.longer > 0 ? frame->longer / taken.longer : 1;
  const double from_sensor =
      Setting(photo, EXIF_TAG_FOCAL_LENGTH) * PixelsPerMillimetre(photo) * resized;
  for (const double focal : {from_equivalent, from_sensor}) {
    if (focal >= kLeastFocal * stored.longer && focal <= kMostFocal * stored.longer) return focal;
  }
  return std::nullopt;
}

char HemisphereOf(const ExifDirectory& gps, int tag) {
  return static_cast<char>(std::toupper(static_cast<unsigned char>(gps.Text(tag)[0])));
}

bool HasHemispheres(const ExifDirectory& gps) {
  const char latitude = HemisphereOf(gps, EXIF_TAG_GPS_LATITUDE_REF);
  const char longitude = HemisphereOf(gps, EXIF_TAG_GPS_LONGITUDE_REF);
  return (latitude == 'N' || latitude == 'S') && (longitude == 'E' || longitude == 'W');
}

std::optional<double> Degrees(const ExifDirectory& gps, int tag, int hemisphere_tag,
                              char negative) {
  const std::optional<double> whole = gps.Number(tag, 0);
  if (!whole) return std::nullopt;
  const double degrees =
      *whole + gps.Number(tag, 1).value_or(0) / 60 + gps.Number(tag, 2).value_or(0) / 3600;
  return HemisphereOf(gps, hemisphere_tag) == negative ? -std::abs(degrees) : degrees;
}

std::optional<GpsFix> Fix(const ExifDirectory& gps) {
  const auto latitude = Degrees(gps, EXIF_TAG_GPS_LATITUDE, EXIF_TAG_GPS_LATITUDE_REF, 'S');
  const auto longitude = Degrees(gps, EXIF_TAG_GPS_LONGITUDE, EXIF_TAG_GPS_LONGITUDE_REF, 'W');
  if (!latitude || !longitude) return std::nullopt;
  const bool no_fix = *latitude == 0 && *longitude == 0;
  const bool on_earth = std::abs(*latitude) <= 90 && std::abs(*longitude) <= 180;
  if (no_fix || !on_earth) return std::nullopt;
  GpsFix fix{*latitude, *longitude, gps.Number(EXIF_TAG_GPS_ALTITUDE, 0)};
  if (fix.altitude_m && Setting(gps, EXIF_TAG_GPS_ALTITUDE_REF) == 1) {
    fix.altitude_m = -std::abs(*fix.altitude_m);
  }
  return fix;
}

// Serial numbers tell two cameras of one model apart. They are hashed, as they identify a person.
std::string SerialMark(const ExifDirectory& main, const ExifDirectory& photo) {
  std::string body = Trimmed(photo.Text(kBodySerialNumberTag));
  if (body.empty()) body = Trimmed(main.Text(kDngSerialNumberTag));
  const std::string lens = Trimmed(photo.Text(kLensSerialNumberTag));
  if (body.empty() && lens.empty()) return {};
  return fmt::format(" #{:06x}", HashOf(body, lens) & 0xFFFFFF);
}

double DigitalZoom(const ExifDirectory& photo) {
  const double zoom = Setting(photo, EXIF_TAG_DIGITAL_ZOOM_RATIO);
  return zoom > 1 && zoom <= kMaxDigitalZoom ? std::round(100 * zoom) / 100 : 1;
}

}  // namespace

PhotoMetadata InterpretExif(const ExifDirectory& main, const ExifDirectory& photo,
                            const ExifDirectory& gps, int width, int height) {
  PhotoMetadata metadata;
  const std::string make = Trimmed(main.Text(EXIF_TAG_MAKE));
  const std::string model = Trimmed(main.Text(EXIF_TAG_MODEL));
  const std::string serial = SerialMark(main, photo);
  if (!make.empty() || !model.empty() || !serial.empty()) {
    metadata.camera =
        fmt::format("{} {} {:g} mm{}", make, model, Setting(photo, EXIF_TAG_FOCAL_LENGTH), serial);
  }
  metadata.digital_zoom = DigitalZoom(photo);
  metadata.focal_px = FocalInPixels(photo, Sides(width, height));
  const double orientation = Setting(main, EXIF_TAG_ORIENTATION);
  if (orientation >= 1 && orientation <= 8) metadata.orientation = static_cast<int>(orientation);
  (HasHemispheres(gps) ? metadata.gps : metadata.gps_without_hemisphere) = Fix(gps);
  return metadata;
}

PhotoMetadata ParseExif(std::string_view block, int width, int height) {
  if (block.empty()) return {};
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  // Otherwise libexif invents the tags that the standard requires.
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS);
  const std::string headed = std::string(block.starts_with(kExifHeader) ? "" : kExifHeader) +=
      block;
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(headed.data()),
                      headed.size());
  return InterpretExif(BlockDirectory(data.get(), EXIF_IFD_0),
                       BlockDirectory(data.get(), EXIF_IFD_EXIF),
                       BlockDirectory(data.get(), EXIF_IFD_GPS), width, height);
}

}  // namespace tiepoint
