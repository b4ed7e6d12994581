// Reads a HEIF file's crop, turns and mirrorings from its item properties (ISO/IEC 23008-12).
// libheif 1.15 applies all of them or none, and does not reveal them. Tiepoint works on stored
// pixels, and so needs the crop without the rest.

#include "image/codecs/heif_boxes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "image/codecs/bytes.h"
#include "image/codecs/decoders.h"
#include "image/file_format.h"

namespace tiepoint {
namespace {

constexpr std::size_t kHeifBoxVersionAndFlagsBytes = 4;

// One box of the ISO base media file format: a four-letter type and the bytes after its header.
struct HeifBox {
  std::string_view type;
  std::string_view body;
  // This is false if the data ends before the size that the box declares.
  bool is_complete;
};

// Splits `bytes` into consecutive boxes. Only the last can be incomplete.
std::vector<HeifBox> ParseHeifBoxes(std::string_view bytes) {
  std::vector<HeifBox> boxes;
  while (bytes.size() >= 8) {
    std::uint64_t size = UnsignedIntegerAt(bytes, 0, 4);
    std::size_t header_bytes = 8;
    // A size of 1 means that a 64-bit size follows, and 0 that the box runs to the end.
    if (size == 1) {
      size = UnsignedIntegerAt(bytes, 8, 8);
      header_bytes = 16;
    } else if (size == 0) {
      size = bytes.size();
    }
    if (size < header_bytes) break;
    boxes.push_back({.type = bytes.substr(4, 4),
                     .body = ClampedSubstring(bytes, header_bytes, size - header_bytes),
                     .is_complete = size <= bytes.size()});
    bytes = ClampedSubstring(bytes, size);
  }
  return boxes;
}

// Returns the body of the first box of this type, or throws if there is none. `format` is the
// file's, for the message.
std::string_view BodyOfFirstBox(const std::vector<HeifBox>& boxes, std::string_view type,
                                std::string_view format) {
  const auto box = std::ranges::find(boxes, type, &HeifBox::type);
  if (box == boxes.end()) FailAsDamaged(format, fmt::format("it has no '{}' box", type));
  return box->body;
}

// Returns the primary image's properties, in the order in which they apply. `meta` is the body of
// the 'meta' box.
std::vector<HeifBox> PropertiesOfMainImage(std::string_view meta, std::string_view format) {
  const std::vector<HeifBox> boxes =
      ParseHeifBoxes(ClampedSubstring(meta, kHeifBoxVersionAndFlagsBytes));
  const auto id_bytes = [](std::string_view body) {
    return UnsignedIntegerAt(body, 0, 1) == 0 ? 2 : 4;
  };
  const std::string_view primary = BodyOfFirstBox(boxes, "pitm", format);
  const std::uint64_t main_id =
      UnsignedIntegerAt(primary, kHeifBoxVersionAndFlagsBytes, id_bytes(primary));
  const std::vector<HeifBox> tables = ParseHeifBoxes(BodyOfFirstBox(boxes, "iprp", format));
  const std::vector<HeifBox> all_properties =
      ParseHeifBoxes(BodyOfFirstBox(tables, "ipco", format));

  // Each entry of 'ipma' is an image's id, a count, and that many indices into `all_properties`.
  // They count from 1, and their top bit is a flag.
  const std::string_view associations = BodyOfFirstBox(tables, "ipma", format);
  const bool has_wide_indices = UnsignedIntegerAt(associations, 3, 1) % 2 == 1;
  const std::size_t index_bytes = has_wide_indices ? 2 : 1;
  std::vector<HeifBox> properties;
  for (std::size_t offset = kHeifBoxVersionAndFlagsBytes + 4; offset < associations.size();) {
    const std::uint64_t id = UnsignedIntegerAt(associations, offset, id_bytes(associations));
    const std::uint64_t count = UnsignedIntegerAt(associations, offset + id_bytes(associations), 1);
    offset += id_bytes(associations) + 1;
    for (std::uint64_t i = 0; i < count; ++i, offset += index_bytes) {
      const std::size_t index =
          UnsignedIntegerAt(associations, offset, index_bytes) & (has_wide_indices ? 0x7FFF : 0x7F);
      if (id == main_id && index >= 1 && index <= all_properties.size())
        properties.push_back(all_properties[index - 1]);
    }
  }
  return properties;
}

// The directions, in the stored image, of the displayed image's x and y axes.
struct DisplayAxesInStoredImage {
  using Direction = std::array<int, 2>;
  static Direction Reversed(Direction direction) { return {-direction[0], -direction[1]}; }

  void TurnAnticlockwise() { *this = {y, Reversed(x)}; }
  bool operator==(const DisplayAxesInStoredImage&) const = default;

  Direction x{1, 0};
  Direction y{0, 1};
};

// The axes for each of EXIF's orientation codes, from 1 to 8.
constexpr std::array<DisplayAxesInStoredImage, 8> kAxesByExifOrientation{{{{1, 0}, {0, 1}},
                                                                          {{-1, 0}, {0, 1}},
                                                                          {{-1, 0}, {0, -1}},
                                                                          {{1, 0}, {0, -1}},
                                                                          {{0, 1}, {1, 0}},
                                                                          {{0, -1}, {1, 0}},
                                                                          {{0, -1}, {-1, 0}},
                                                                          {{0, 1}, {-1, 0}}}};

// Narrows `crop` by a 'clap' property. That holds four fractions, along the current `axes`: a
// width, a height, and the two offsets of the centre.
void ApplyCleanAperture(std::string_view aperture, const DisplayAxesInStoredImage& axes,
                        std::string_view format, HeifCrop& crop) {
  std::array<double, 4> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t denominator = UnsignedIntegerAt(aperture, 8 * i + 4, 4);
    if (denominator == 0) FailAsDamaged(format, "its crop is not valid");
    values[i] = static_cast<std::int32_t>(UnsignedIntegerAt(aperture, 8 * i, 4)) /
                static_cast<double>(denominator);
  }
  const auto crop_along = [&](int axis, std::int64_t& start, std::int64_t& size) {
    const std::int64_t kept = std::llround(values[axes.x[axis] != 0 ? 0 : 1]);
    const double shift = values[2] * axes.x[axis] + values[3] * axes.y[axis];
    if (kept < 1 || kept > size) FailAsDamaged(format, "its crop is not valid");
    const auto margin = static_cast<std::int64_t>(shift + (size - kept) / 2.0);
    start += std::clamp<std::int64_t>(margin, 0, size - kept);
    size = kept;
  };
  crop_along(0, crop.left, crop.width);
  crop_along(1, crop.top, crop.height);
}

}  // namespace

HeifCrop ReadHeifCrop(std::string_view file) {
  const std::string_view format = FormatOf(file).name;
  const std::vector<HeifBox> boxes = ParseHeifBoxes(file);
  // Some phones append data that is not a box, so only 'meta' and 'mdat' must be complete.
  const auto has_complete = [&](std::string_view type) {
    return std::ranges::any_of(
        boxes, [&](const HeifBox& box) { return box.type == type && box.is_complete; });
  };
  if (!has_complete("meta") || (boxes.back().type == "mdat" && !boxes.back().is_complete)) {
    FailAsCutOff(format);
  }
  const std::vector<HeifBox> properties =
      PropertiesOfMainImage(BodyOfFirstBox(boxes, "meta", format), format);
  const std::string_view size =
      ClampedSubstring(BodyOfFirstBox(properties, "ispe", format), kHeifBoxVersionAndFlagsBytes);
  HeifCrop crop{.width = static_cast<std::int64_t>(UnsignedIntegerAt(size, 0, 4)),
                .height = static_cast<std::int64_t>(UnsignedIntegerAt(size, 4, 4))};
  GreyImage::CheckSize(crop.width, crop.height);

  DisplayAxesInStoredImage axes;
  for (const HeifBox& property : properties) {
    const std::uint64_t setting = UnsignedIntegerAt(property.body, 0, 1);
    if (property.type == "clap") {
      ApplyCleanAperture(property.body, axes, format, crop);
    } else if (property.type == "irot") {
      for (std::uint64_t turn = 0; turn < setting % 4; ++turn) axes.TurnAnticlockwise();
    } else if (property.type == "imir") {
      DisplayAxesInStoredImage::Direction& mirrored = setting % 2 == 1 ? axes.x : axes.y;
      mirrored = DisplayAxesInStoredImage::Reversed(mirrored);
    }
  }
  crop.orientation = 1 + static_cast<int>(std::ranges::find(kAxesByExifOrientation, axes) -
                                          kAxesByExifOrientation.begin());
  return crop;
}

}  // namespace tiepoint
