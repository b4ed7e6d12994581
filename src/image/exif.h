#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/photo_projection.h"
#include "tiepoint/gps.h"

namespace tiepoint {

// The bytes with which an EXIF block starts in a JPEG file.
inline constexpr std::string_view kExifHeader("Exif\0\0", 6);

// What a photo's EXIF and XMP tags say about its camera, its orientation and its position.
struct PhotoMetadata {
  // A text that identifies the camera: its make, model, focal length and a hash of any serial
  // numbers. It is empty if the photo names no camera.
  std::string camera;
  // The focal prior, in pixels of the stored image, if the tags allow one to be worked out.
  std::optional<double> focal_px;
  // The digital zoom factor. Some cameras include it in their focal length tags, and some do not.
  double digital_zoom = 1;
  // EXIF's code, from 1 to 8, for the turn and mirroring that show the photo upright.
  int orientation = 1;
  // Where the photo was taken, if its tags give a complete and valid position.
  std::optional<GpsFix> gps;
  // A position that lacks its N/S or E/W tag, given as if that were north or east. It could lie in
  // any of four places, so it is not used as a prior.
  std::optional<GpsFix> gps_without_hemisphere;

  // The remaining fields come from XMP; see xmp.h.

  PhotoProjection projection = PhotoProjection::kUntagged;
  // The standard deviations of `gps` in metres: east, north and up.
  std::optional<std::array<double, 3>> position_std_m;
  // The unit vector that points down, in the camera's axes.
  std::optional<std::array<double, 3>> gravity;
  // This is true if `gps` is XMP's position, and EXIF has another.
  bool overrules_exif_position = false;
  // This is true if the photo has a panorama's or a drone's tags, but they cannot be read.
  bool has_unreadable_xmp = false;
};

// Gives access to one of EXIF's lists of tags (image file directories), whichever library read it.
class ExifDirectory {
 public:
  virtual ~ExifDirectory() = default;
  // Returns the tag's text, or an empty string if the tag is missing or is not text.
  virtual std::string Text(int tag) const = 0;
  // Returns the tag's value at `index`, or nothing if that is missing or is not a number.
  virtual std::optional<double> Number(int tag, std::size_t index) const = 0;
};

// Derives a photo's metadata from its main directory (IFD0), its Exif directory and its GPS
// directory. The size is that of the stored pixels, which may have been resized, turned or cropped
// since the tags were written. Whatever is missing or damaged is left out.
PhotoMetadata InterpretExif(const ExifDirectory& main_tags, const ExifDirectory& photo_tags,
                            const ExifDirectory& gps_tags, int width, int height);

// Parses an EXIF block, with or without kExifHeader, and returns what InterpretExif() makes of it.
PhotoMetadata ParseExif(std::string_view block, int width, int height);

}  // namespace tiepoint
