// Most RAW files are TIFF containers whose first image is a preview. libtiff cannot be asked about
// them: it reads the preview of some without a word, and calls others damaged.

#include "image/codecs/tiff_raw.h"

#include <tiff.h>

#include <utility>

#include "image/codecs/bytes.h"

namespace tiepoint {
namespace {

constexpr int kCfaPatternTag = 33422;
constexpr int kLinearRawPhotometric = 34892;
constexpr int kSonyCompression = 32767;
constexpr int kNikonCompression = 34713;
constexpr int kPentaxCompression = 65535;
constexpr std::size_t kEntryBytes = 12;
constexpr std::size_t kMostSubImages = 16;

constexpr std::pair<std::string_view, std::string_view> kFormatOfMake[] = {
    {"NIKON", "Nikon NEF"},  {"SONY", "Sony ARW"},       {"PENTAX", "Pentax PEF"},
    {"RICOH", "Pentax PEF"}, {"SAMSUNG", "Samsung SRW"}, {"Hasselblad", "Hasselblad 3FR"}};

class Directory {
 public:
  // `pointer` holds the directory's offset.
  Directory(std::string_view file, std::string_view pointer)
      : file_(file), order_(file.starts_with("II") ? std::endian::little : std::endian::big) {
    const std::uint64_t offset = NumberAt(pointer, 0, 4, order_);
    entries_ = Slice(file, offset + 2, kEntryBytes * NumberAt(file, offset, 2, order_));
  }

  // Empty if the tag is missing.
  std::string_view Bytes(std::uint64_t tag) const {
    for (std::size_t entry = 0; entry < entries_.size(); entry += kEntryBytes) {
      if (NumberAt(entries_, entry, 2, order_) != tag) continue;
      const std::uint64_t type = NumberAt(entries_, entry + 2, 2, order_);
      const int value_bytes = type == TIFF_BYTE || type == TIFF_ASCII ? 1
                              : type == TIFF_SHORT                    ? 2
                                                                      : 4;
      const std::uint64_t size = value_bytes * NumberAt(entries_, entry + 4, 4, order_);
      return size <= 4 ? Slice(entries_, entry + 8, size)
                       : Slice(file_, NumberAt(entries_, entry + 8, 4, order_), size);
    }
    return {};
  }

  bool HoldsSensorData() const {
    const std::uint64_t photometric = NumberAt(Bytes(TIFFTAG_PHOTOMETRIC), 0, 2, order_);
    const std::uint64_t compression = NumberAt(Bytes(TIFFTAG_COMPRESSION), 0, 2, order_);
    return photometric == PHOTOMETRIC_CFA || photometric == kLinearRawPhotometric ||
           compression == kSonyCompression || compression == kNikonCompression ||
           compression == kPentaxCompression;
  }

 private:
  std::string_view file_;
  std::endian order_;
  std::string_view entries_;
};

}  // namespace

std::string_view RawFormatInTiff(std::string_view file) {
  const bool big_tiff = Slice(file, 2, 2).find('+') != std::string_view::npos;
  if (big_tiff) return {};  // No camera writes it.
  const Directory first(file, Slice(file, 4));
  if (!first.Bytes(TIFFTAG_DNGVERSION).empty()) return "DNG";

  bool raw = first.HoldsSensorData();
  const std::string_view pointers = Slice(first.Bytes(TIFFTAG_SUBIFD), 0, 4 * kMostSubImages);
  for (std::size_t offset = 0; offset < pointers.size(); offset += 4) {
    const Directory sub_image(file, pointers.substr(offset));
    raw = raw || sub_image.HoldsSensorData() || !sub_image.Bytes(kCfaPatternTag).empty();
  }
  if (!raw) return {};
  for (const auto& [make, format] : kFormatOfMake) {
    if (first.Bytes(TIFFTAG_MAKE).starts_with(make)) return format;
  }
  return "sensor data in a TIFF container";
}

}  // namespace tiepoint
