#include "image/codecs/tiff_file.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "image/codecs/bytes.h"
#include "image/codecs/decoders.h"

namespace tiepoint {
namespace {

// Returns a field's value at `index`, if it has a finite one. libtiff gives a counted array for a
// tag that it does not know, and a single value or a plain array for one that it does.
template <class Value>
std::optional<double> TiffFieldValueAt(TIFF* tiff, const TIFFField* field, std::size_t index) {
  const std::uint32_t tag = TIFFFieldTag(field);
  std::uint32_t count = std::max(TIFFFieldReadCount(field), 0);
  Value single{};
  Value* values = &single;
  int found = 0;
  if (IsAnonymousField(field)) {
    found = TIFFGetField(tiff, tag, &count, &values);
  } else if (count == 1) {
    found = TIFFGetField(tiff, tag, &single);
  } else {
    found = TIFFGetField(tiff, tag, &values);
  }
  if (found == 0 || index >= count || !std::isfinite(values[index])) return std::nullopt;
  return values[index];
}

}  // namespace

std::pair<std::int64_t, std::int64_t> TiffFile::DeclaredSize(int descriptor) {
  const auto ignore = [](void*, const char*, const char*, va_list) {};
  LibtiffOpener opener(ignore, ignore, nullptr);
  const off_t position = lseek(descriptor, 0, SEEK_CUR);
  lseek(descriptor, 0, SEEK_SET);
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  // In the mode, 'm' turns memory mapping off and 'D' defers reading the table of strips.
  if (TIFF* tiff = opener.Open(descriptor, "rmD")) {
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFCleanup(tiff);
  }
  lseek(descriptor, position, SEEK_SET);
  return {width, height};
}

TiffFile::TiffFile(std::string_view bytes) : bytes_(bytes) {
  // The file is first opened without memory mapping, because only then does ReadCallback() see
  // libtiff ask for bytes beyond the end.
  Open("rm");
  if (tiff_) {
    GreyImage::CheckSize(TagValueOrDefault<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                         TagValueOrDefault<std::uint32_t>(TIFFTAG_IMAGELENGTH));
  }
  if (read_past_end_) FailAsCutOff("TIFF");
  Open("r");
  if (!tiff_) ThrowIfLibtiffFailed(/*succeeded=*/false);
  const std::uint32_t parts =
      TIFFIsTiled(get()) != 0 ? TIFFNumberOfTiles(get()) : TIFFNumberOfStrips(get());
  for (std::uint32_t part = 0; part < parts; ++part) {
    const std::uint64_t size = TIFFGetStrileByteCount(get(), part);
    if (ClampedSubstring(bytes_, TIFFGetStrileOffset(get(), part)).size() < size)
      FailAsCutOff("TIFF");
  }
  // Errors so far are forgotten, since libtiff could open the file without the tags that caused
  // them.
  first_error_ = {};
}

void TiffFile::Open(const char* mode) {
  const auto size = [](thandle_t handle) -> toff_t {
    return FromClientHandle(handle).bytes_.size();
  };
  read_offset_ = 0;
  tiff_.reset(opener_.Open({ReadCallback, SeekCallback, size, MapFileCallback}, mode));
}

void TiffFile::ThrowIfLibtiffFailed(bool succeeded) const {
  const std::string_view error = first_error_.data();
  if (!error.empty()) FailAsDamaged("TIFF", error);
  if (!succeeded) FailAsDamaged("TIFF", "libtiff cannot read it");
}

void TiffFile::EnterDirectory(std::uint32_t pointer_tag) {
  const auto offset = TagValueOrDefault<toff_t>(pointer_tag);
  // The GPS reader is used for both directories. libtiff 4.5.0's EXIF reader drops the image's size
  // if that is in 16 bits, as most cameras write it. The GPS reader does not know EXIF's tags, so
  // it keeps each in the type that it has.
  has_tags_ = offset != 0 && TIFFReadGPSDirectory(get(), offset) != 0;
}

const TIFFField* TiffFile::FindField(int tag) const {
  return has_tags_ ? TIFFFindField(get(), tag, TIFF_ANY) : nullptr;
}

std::string TiffFile::Text(int tag) const {
  const TIFFField* field = FindField(tag);
  if (field == nullptr || TIFFFieldDataType(field) != TIFF_ASCII) return {};
  if (IsAnonymousField(field)) {
    std::uint32_t count = 0;
    const char* letters = nullptr;
    TIFFGetField(get(), tag, &count, &letters);
    return {letters, std::find(letters, letters + count, '\0')};
  }
  if (TIFFFieldPassCount(field) != 0) return {};
  const char* text = TagValueOrDefault<const char*>(tag);
  return text != nullptr ? text : "";
}

std::optional<double> TiffFile::Number(int tag, std::size_t index) const {
  const TIFFField* field = FindField(tag);
  if (field == nullptr) return std::nullopt;
  switch (TIFFFieldDataType(field)) {
    case TIFF_BYTE:
      return TiffFieldValueAt<std::uint8_t>(get(), field, index);
    case TIFF_SHORT:
      return TiffFieldValueAt<std::uint16_t>(get(), field, index);
    case TIFF_LONG:
      return TiffFieldValueAt<std::uint32_t>(get(), field, index);
    case TIFF_RATIONAL:
    case TIFF_SRATIONAL:
    case TIFF_DOUBLE:
      return IsFieldOfDoubles(field) ? TiffFieldValueAt<double>(get(), field, index)
                                     : TiffFieldValueAt<float>(get(), field, index);
    default:
      return std::nullopt;
  }
}

tmsize_t TiffFile::ReadCallback(thandle_t handle, void* out, tmsize_t count) {
  TiffFile& self = FromClientHandle(handle);
  const auto copied = static_cast<tmsize_t>(
      ClampedSubstring(self.bytes_, self.read_offset_).copy(static_cast<char*>(out), count));
  self.read_offset_ += copied;
  if (copied < count) self.read_past_end_ = true;
  return copied;
}

toff_t TiffFile::SeekCallback(thandle_t handle, toff_t offset, int origin) {
  TiffFile& self = FromClientHandle(handle);
  if (origin != SEEK_SET) offset += origin == SEEK_CUR ? self.read_offset_ : self.bytes_.size();
  return self.read_offset_ = offset;
}

int TiffFile::MapFileCallback(thandle_t handle, void** start, toff_t* size) {
  *start =
      const_cast<char*>(FromClientHandle(handle).bytes_.data());  // libtiff maps files read-only.
  *size = FromClientHandle(handle).bytes_.size();
  return 1;
}

void TiffFile::RecordError(void* handle, const char* /*module*/, const char* format,
                           va_list arguments) {
  auto& error = FromClientHandle(handle).first_error_;
  if (error.front() == '\0') std::vsnprintf(error.data(), error.size(), format, arguments);
}

// Handles libtiff's warnings. Those of the JPEG, PackBits and fax codecs count as errors, because
// these report lost pixels only as warnings.
void TiffFile::RecordWarningIfPixelsAreLost(void* handle, const char* module, const char* format,
                                            va_list arguments) {
  const std::string_view codec = module != nullptr ? module : "";
  const bool lost = codec == "JPEGLib" || codec == "PackBitsDecode" || codec.starts_with("Fax");
  if (lost) RecordError(handle, module, format, arguments);
}

}  // namespace tiepoint
