#include "image/file_format.h"

#include <algorithm>
#include <initializer_list>

#include "image/codecs/bytes.h"
#include "image/codecs/tiff_raw.h"

namespace tiepoint {
namespace {

using namespace std::string_view_literals;
using enum FileFormat::Kind;

// The bytes with which the files of one format start.
struct FileFormatSignature {
  // In this pattern, '?' stands for any byte.
  std::string_view magic;
  FileFormat format;
};

// The first signature that fits decides, so RAW formats stand before the TIFF that they resemble.
constexpr FileFormatSignature kFileFormatSignatures[] = {
    {"\xFF\xD8\xFF", {kJpeg, "JPEG"}},
    {"\x89PNG", {kPng, "PNG"}},
    {"RIFF????WEBP", {kWebp, "WebP"}},
    {"II*\0????CR\2"sv, {kRaw, "Canon CR2"}},
    {"II*\0????IIII?waR"sv, {kRaw, "Phase One IIQ"}},
    {"II*\0"sv, {kTiff, "TIFF"}},
    {"MM\0*"sv, {kTiff, "TIFF"}},
    {"II+\0"sv, {kTiff, "BigTIFF"}},
    {"MM\0+"sv, {kTiff, "BigTIFF"}},
    {"????ftypcrx ", {kRaw, "Canon CR3"}},
    {"II????HEAPCCDR", {kRaw, "Canon CRW"}},
    {"FUJIFILMCCD-RAW", {kRaw, "Fujifilm RAF"}},
    {"IIRO??\0"sv, {kRaw, "Olympus ORF"}},
    {"IIRS??\0"sv, {kRaw, "Olympus ORF"}},
    {"MMOR\0"sv, {kRaw, "Olympus ORF"}},
    {"IIU\0"sv, {kRaw, "Panasonic RW2"}},
    {"\0MRM"sv, {kRaw, "Minolta MRW"}},
    {"FOVb", {kRaw, "Sigma X3F"}},
    {"GIF87a", {kOtherImage, "GIF"}},
    {"GIF89a", {kOtherImage, "GIF"}},
    {"BM????\0\0\0\0"sv, {kOtherImage, "BMP"}},
    {"\xFF\x0A", {kOtherImage, "JPEG XL"}},
    {"\0\0\0\x0CJXL "sv, {kOtherImage, "JPEG XL"}},
    {"\0\0\0\x0CjP  "sv, {kOtherImage, "JPEG 2000"}},
    {"\xFF\x4F\xFF\x51", {kOtherImage, "JPEG 2000"}},
    {"II\xBC\x01", {kOtherImage, "JPEG XR"}},
    {"v/1\x01", {kOtherImage, "OpenEXR"}},
    {"#?RADIANCE", {kOtherImage, "Radiance HDR"}},
    {"8BPS\0"sv, {kOtherImage, "Photoshop PSD"}},
    {"gimp xcf ", {kOtherImage, "GIMP XCF"}},
    {"qoif\0"sv, {kOtherImage, "QOI"}},
    {"P7\nWIDTH", {kOtherImage, "PAM"}},
    {"PF\n", {kOtherImage, "PFM"}},
    {"Pf\n", {kOtherImage, "PFM"}},
    {"RIFF????AVI ", {kVideo, "AVI"}},
    {"\x1A\x45\xDF\xA3", {kVideo, "Matroska or WebM"}},
    {"\0\0\1\xBA"sv, {kVideo, "MPEG"}},
    {"\0???moov"sv, {kVideo, "QuickTime"}},
    {"\0\0\0\x08wide"sv, {kVideo, "QuickTime"}},
};

bool StartsWithMagic(std::string_view file, std::string_view magic) {
  return std::ranges::equal(magic, file.substr(0, magic.size()),
                            [](char wanted, char byte) { return wanted == '?' || wanted == byte; });
}

// Tells HEIC, AVIF and MP4 apart. They share a container, whose first box lists the brands that the
// file conforms to.
FileFormat FormatByIsoMediaBrand(std::string_view file) {
  const std::string_view box = file.substr(0, UnsignedIntegerAt(file, 0, 4));
  const auto has_any = [&](std::initializer_list<std::string_view> brands) {
    for (std::size_t offset = 8; offset < box.size(); offset += 4) {
      if (std::ranges::count(brands, box.substr(offset, 4)) > 0) return true;
    }
    return false;
  };
  if (has_any({"avis"})) return {kOtherImage, "animated AVIF"};
  if (has_any({"avif"})) return {kHeif, kAvifFormatName};
  if (has_any({"heic", "heix", "heim", "heis", "mif1"})) return {kHeif, "HEIC"};
  return {kVideo, "MP4 or QuickTime"};
}

bool StartsLikePnm(std::string_view file) {
  return file.size() > 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6' &&
         " \t\r\n#"sv.find(file[2]) != std::string_view::npos;
}

}  // namespace

FileFormat FormatOf(std::string_view file) {
  for (const auto& [magic, format] : kFileFormatSignatures) {
    if (!StartsWithMagic(file, magic)) continue;
    const std::string_view raw = format.kind == kTiff ? CameraRawFormatInTiff(file) : "";
    return raw.empty() ? format : FileFormat{kRaw, raw};
  }
  if (StartsWithMagic(file, "\0???ftyp"sv)) return FormatByIsoMediaBrand(file);
  return StartsLikePnm(file) ? FileFormat{kPnm, "PNM"} : FileFormat{};
}

}  // namespace tiepoint
