// Interprets XMP tags, which Exempi parses: those of Google's "Photo Sphere XMP Metadata" (GPano),
// and those that the manuals of DJI's drones list.
//
// DJI's gimbal angles turn the axes north, east and down into the camera's forward, right and down,
// by yaw, then pitch, then roll. In COLMAP's axes, which are right, down and forward, that gives
//
//   gravity = (sin roll cos pitch, cos roll cos pitch, -sin pitch)

#include "image/xmp.h"

#include <exempi/xmp.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <memory>
#include <numbers>

#include "base/text.h"
#include "base/unicode.h"

namespace tiepoint {
namespace {

constexpr const char* kGPanoNamespace = "http://ns.google.com/photos/1.0/panorama/";
constexpr const char* kDjiNamespace = "http://www.dji.com/drone-dji/1.0/";

// Two sides of a panorama count as equal within this many pixels, which resizing may round away.
constexpr double kMaxPanoramaRoundingPx = 2;
// EXIF's rounding of one position stays below this, which is about 10 cm.
constexpr double kMaxGpsRoundingDegrees = 1e-6;
// EXIF may round an altitude to whole metres.
constexpr double kMaxAltitudeRoundingM = 0.5;
// No drone flies this far from sea level.
constexpr double kMaxDroneAltitudeM = 1e5;

// The properties of one parsed packet. Exempi lets threads work on different packets at once.
class XmpProperties {
 public:
  explicit XmpProperties(std::string_view packet) {
    // Exempi prints an error when it is asked about a namespace that it does not know.
    static const bool is_ready = xmp_init() &&
                                 xmp_register_namespace(kGPanoNamespace, "GPano", nullptr) &&
                                 xmp_register_namespace(kDjiNamespace, "drone-dji", nullptr);
    if (is_ready && packet.size() <= kMaxXmpPacketBytes)
      xmp_.reset(xmp_new(packet.data(), packet.size()));
  }

  bool IsParsed() const { return xmp_ != nullptr; }

  // Returns the property's text in lower case, which is empty if the property is missing.
  std::string Text(const char* space, const char* name) const {
    const std::unique_ptr<std::remove_pointer_t<XmpStringPtr>, void (*)(XmpStringPtr)> text(
        xmp_string_new(), xmp_string_free);
    if (!xmp_get_property(xmp_.get(), space, name, text.get(), nullptr)) return {};
    return boost::trim_copy(CaseFolded(xmp_string_cstr(text.get())));
  }

  // Exempi's own conversion follows the locale, and prints an error for what is no number.
  std::optional<double> Number(const char* space, const char* name) const {
    const std::string text = Text(space, name);
    const std::optional<double> number =
        ParseNumber<double>(text.substr(text.starts_with('+') ? 1 : 0));
    return number && std::isfinite(*number) ? number : std::nullopt;
  }

  // Returns the first of these DJI properties that is a number. Models differ in their spelling.
  std::optional<double> FirstDjiNumber(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (const std::optional<double> number = Number(kDjiNamespace, name)) return number;
    }
    return std::nullopt;
  }

 private:
  std::unique_ptr<std::remove_pointer_t<XmpPtr>, bool (*)(XmpPtr)> xmp_{nullptr, xmp_free};
};

// The tags outlive resizing and cropping, so the stored pixels must still have the shape that they
// give. A whole sphere without sizes in its tags is twice as wide as high.
PhotoProjection ProjectionFromGPano(const XmpProperties& xmp, int width, int height) {
  const std::string type = xmp.Text(kGPanoNamespace, "ProjectionType");
  if (type == "cylindrical") return PhotoProjection::kPartialPanorama;
  if (type != "equirectangular") return PhotoProjection::kUntagged;
  const auto side = [&](const char* name, double otherwise) {
    const double pixels = xmp.Number(kGPanoNamespace, name).value_or(0);
    return pixels > 0 ? pixels : otherwise;
  };
  const double full_width = side("FullPanoWidthPixels", side("CroppedAreaImageWidthPixels", width));
  const double full_height = side("FullPanoHeightPixels", full_width / 2);
  const auto are_equal = [](double a, double b) {
    return std::abs(a - b) <= kMaxPanoramaRoundingPx;
  };
  const bool is_whole = are_equal(side("CroppedAreaImageWidthPixels", full_width), full_width) &&
                        are_equal(side("CroppedAreaImageHeightPixels", full_height), full_height) &&
                        are_equal(width * full_height / full_width, height);
  return is_whole ? PhotoProjection::kEquirectangular : PhotoProjection::kPartialPanorama;
}

bool DifferByMoreThanRounding(const GpsFix& a, const GpsFix& b) {
  return std::abs(a.latitude_degrees - b.latitude_degrees) > kMaxGpsRoundingDegrees ||
         std::abs(a.longitude_degrees - b.longitude_degrees) > kMaxGpsRoundingDegrees ||
         (a.altitude_m && b.altitude_m &&
          std::abs(*a.altitude_m - *b.altitude_m) > kMaxAltitudeRoundingM);
}

// Takes DJI's position, which has more digits than EXIF's. Older drones give only its altitude.
void AddDjiPosition(const XmpProperties& xmp, PhotoMetadata& metadata) {
  const auto latitude = xmp.FirstDjiNumber({"GpsLatitude", "Latitude"});
  const auto longitude = xmp.FirstDjiNumber({"GpsLongitude", "GpsLongtitude", "Longitude"});
  std::optional<double> altitude = xmp.Number(kDjiNamespace, "AbsoluteAltitude");
  if (altitude && std::abs(*altitude) > kMaxDroneAltitudeM) altitude.reset();
  std::optional<GpsFix>& gps = metadata.gps;
  const bool has_fix = latitude && longitude && (*latitude != 0 || *longitude != 0) &&
                       std::abs(*latitude) <= 90 && std::abs(*longitude) <= 180;
  if (!has_fix) {
    if (gps && !gps->altitude_m) gps->altitude_m = altitude;
    return;
  }
  const GpsFix fix{*latitude, *longitude, altitude || !gps ? altitude : gps->altitude_m};
  metadata.overrules_exif_position = gps && DifferByMoreThanRounding(*gps, fix);
  gps = fix;
  metadata.gps_without_hemisphere.reset();
}

// A receiver with no solution has an RtkFlag of 0, and deviations that mean nothing.
std::optional<std::array<double, 3>> DjiRtkDeviations(const XmpProperties& xmp) {
  if (xmp.Number(kDjiNamespace, "RtkFlag") == 0) return std::nullopt;
  const auto metres = [&](const char* name) { return xmp.Number(kDjiNamespace, name).value_or(0); };
  const std::array deviations{metres("RtkStdLon"), metres("RtkStdLat"), metres("RtkStdHgt")};
  const auto gives_variance = [](double value) {
    return value > 0 && std::isnormal(value * value);
  };
  return std::ranges::all_of(deviations, gives_variance) ? std::optional(deviations) : std::nullopt;
}

std::optional<std::array<double, 3>> GravityFromDjiGimbal(const XmpProperties& xmp) {
  const std::optional<double> pitch_degrees = xmp.Number(kDjiNamespace, "GimbalPitchDegree");
  const std::optional<double> roll_degrees = xmp.Number(kDjiNamespace, "GimbalRollDegree");
  const auto is_zero = [&](const char* name) {
    return xmp.Number(kDjiNamespace, name).value_or(0) == 0;
  };
  if (!pitch_degrees || !roll_degrees) return std::nullopt;
  // Three zeros stand for no reading. The manuals do not say what the angles of a camera that is
  // mounted upside down mean.
  if (*pitch_degrees == 0 && *roll_degrees == 0 && is_zero("GimbalYawDegree")) return std::nullopt;
  if (!is_zero("CamReverse") || !is_zero("GimbalReverse")) return std::nullopt;
  const double pitch = *pitch_degrees / 180 * std::numbers::pi;
  const double roll = *roll_degrees / 180 * std::numbers::pi;
  return std::array{std::sin(roll) * std::cos(pitch), std::cos(roll) * std::cos(pitch),
                    -std::sin(pitch)};
}

}  // namespace

PhotoMetadata WithXmp(PhotoMetadata from_exif, std::string_view packet, int width, int height) {
  PhotoMetadata metadata = std::move(from_exif);
  // Most packets hold only an editor's history, which is not worth parsing.
  if (packet.find(kGPanoNamespace) == packet.npos && packet.find(kDjiNamespace) == packet.npos)
    return metadata;
  const XmpProperties xmp(packet);
  metadata.has_unreadable_xmp = !xmp.IsParsed();
  if (metadata.has_unreadable_xmp) return metadata;
  metadata.projection = ProjectionFromGPano(xmp, width, height);
  AddDjiPosition(xmp, metadata);
  if (metadata.gps) metadata.position_std_m = DjiRtkDeviations(xmp);
  // The gimbal's axes are the sensor's, and not those of a stitched photo or one turned on its
  // side.
  if (metadata.projection == PhotoProjection::kUntagged && width >= height)
    metadata.gravity = GravityFromDjiGimbal(xmp);
  // EXIF's focal length is that of the lens whose photos were stitched.
  if (metadata.projection != PhotoProjection::kUntagged) metadata.focal_px.reset();
  return metadata;
}

}  // namespace tiepoint
