// A HEIF file asks for cropping, turning and mirroring in a list of properties. libheif 1.15
// applies all of them or none, and does not tell them; but stored pixels need the crop without the
// rest.

#include "image/codecs/heif_boxes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "image/codecs/bytes.h"
#include "image/codecs/decoders.h"

namespace tiepoint {
namespace {

constexpr std::size_t kVersionAndFlagsBytes = 4;

struct Box {
  std::string_view type;
  std::string_view body;
  bool whole;
};

// Only the last can be less than whole.
std::vector<Box> BoxesIn(std::string_view bytes) {
  std::vector<Box> boxes;
  while (bytes.size() >= 8) {
    std::uint64_t size = NumberAt(bytes, 0, 4);
    const std::size_t header = size == 1 ? 16 : 8;
    if (size <= 1) size = size == 1 ? NumberAt(bytes, 8, 8) : bytes.size();
    if (size < header) break;
    boxes.push_back(
        {bytes.substr(4, 4), Slice(bytes, header, size - header), size <= bytes.size()});
    bytes = Slice(bytes, size);
  }
  return boxes;
}

std::string_view BodyOf(const std::vector<Box>& boxes, std::string_view type) {
  const auto box = std::ranges::find(boxes, type, &Box::type);
  if (box == boxes.end()) FailAsDamaged("HEIC", fmt::format("it has no '{}' box", type));
  return box->body;
}

std::vector<Box> PropertiesOfMainImage(std::string_view meta) {
  const std::vector<Box> boxes = BoxesIn(Slice(meta, kVersionAndFlagsBytes));
  const auto id_bytes = [](std::string_view body) { return NumberAt(body, 0, 1) == 0 ? 2 : 4; };
  const std::string_view primary = BodyOf(boxes, "pitm");
  const std::uint64_t main_id = NumberAt(primary, kVersionAndFlagsBytes, id_bytes(primary));
  const std::vector<Box> tables = BoxesIn(BodyOf(boxes, "iprp"));
  const std::vector<Box> all = BoxesIn(BodyOf(tables, "ipco"));

  // Each entry is an image's id, a count, and that many places in `all`, from 1 and under a flag.
  const std::string_view owners = BodyOf(tables, "ipma");
  const bool wide = NumberAt(owners, 3, 1) % 2 == 1;
  const std::size_t place_bytes = wide ? 2 : 1;
  std::vector<Box> properties;
  for (std::size_t offset = kVersionAndFlagsBytes + 4; offset < owners.size();) {
    const std::uint64_t id = NumberAt(owners, offset, id_bytes(owners));
    const std::uint64_t count = NumberAt(owners, offset + id_bytes(owners), 1);
    offset += id_bytes(owners) + 1;
    for (std::uint64_t i = 0; i < count; ++i, offset += place_bytes) {
      const std::size_t place = NumberAt(owners, offset, place_bytes) & (wide ? 0x7FFF : 0x7F);
      if (id == main_id && place >= 1 && place <= all.size()) properties.push_back(all[place - 1]);
    }
  }
  return properties;
}

// The directions in the stored image of the shown image's x and y.
struct Axes {
  using Direction = std::array<int, 2>;
  static Direction Reversed(Direction direction) { return {-direction[0], -direction[1]}; }

  void TurnAnticlockwise() { *this = {y, Reversed(x)}; }
  bool operator==(const Axes&) const = default;

  Direction x{1, 0};
  Direction y{0, 1};
};

// In the order of EXIF's codes.
constexpr std::array<Axes, 8> kOrientations{{{{1, 0}, {0, 1}},
                                             {{-1, 0}, {0, 1}},
                                             {{-1, 0}, {0, -1}},
                                             {{1, 0}, {0, -1}},
                                             {{0, 1}, {1, 0}},
                                             {{0, -1}, {1, 0}},
                                             {{0, -1}, {-1, 0}},
                                             {{0, 1}, {-1, 0}}}};

// A clean aperture is four fractions along the axes so far: a size, and the shift of the centre.
void Crop(std::string_view aperture, const Axes& axes, HeifCrop& crop) {
  std::array<double, 4> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t denominator = NumberAt(aperture, 8 * i + 4, 4);
    if (denominator == 0) FailAsDamaged("HEIC", "its crop is not valid");
    values[i] =
        static_cast<std::int32_t>(NumberAt(aperture, 8 * i, 4)) / static_cast<double>(denominator);
  }
  const auto crop_along = [&](int axis, std::int64_t& start, std::int64_t& size) {
    const std::int64_t kept = std::llround(values[axes.x[axis] != 0 ? 0 : 1]);
    const double shift = values[2] * axes.x[axis] + values[3] * axes.y[axis];
    if (kept < 1 || kept > size) FailAsDamaged("HEIC", "its crop is not valid");
    const auto margin = static_cast<std::int64_t>(shift + (size - kept) / 2.0);
    start += std::clamp<std::int64_t>(margin, 0, size - kept);
    size = kept;
  };
  crop_along(0, crop.left, crop.width);
  crop_along(1, crop.top, crop.height);
}

}  // namespace

HeifCrop ReadHeifCrop(std::string_view file) {
  const std::vector<Box> boxes = BoxesIn(file);
  // Some phones append data that is no box, so only the two that matter must be whole.
  const auto has_whole = [&](std::string_view type) {
    return std::ranges::any_of(boxes,
                               [&](const Box& box) { return box.type == type && box.whole; });
  };
  if (!has_whole("meta") || (boxes.back().type == "mdat" && !boxes.back().whole)) {
    FailAsCutOff("HEIC");
  }
  const std::vector<Box> properties = PropertiesOfMainImage(BodyOf(boxes, "meta"));
  const std::string_view size = Slice(BodyOf(properties, "ispe"), kVersionAndFlagsBytes);
  HeifCrop crop{.width = static_cast<std::int64_t>(NumberAt(size, 0, 4)),
                .height = static_cast<std::int64_t>(NumberAt(size, 4, 4))};
  GreyImage::CheckSize(crop.width, crop.height);

  Axes axes;
  for (const Box& property : properties) {
    const std::uint64_t setting = NumberAt(property.body, 0, 1);
    if (property.type == "clap") {
      Crop(property.body, axes, crop);
    } else if (property.type == "irot") {
      for (std::uint64_t turn = 0; turn < setting % 4; ++turn) axes.TurnAnticlockwise();
    } else if (property.type == "imir") {
      Axes::Direction& mirrored = setting % 2 == 1 ? axes.x : axes.y;
      mirrored = Axes::Reversed(mirrored);
    }
  }
  crop.orientation =
      1 + static_cast<int>(std::ranges::find(kOrientations, axes) - kOrientations.begin());
  return crop;
}

}  // namespace tiepoint
