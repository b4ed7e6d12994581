#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <memory>
#include <string_view>

#include "image/exif.h"

namespace tiepoint {

// libtiff's handle on bytes in memory, at the first image. It prints nothing: errors are kept
// for Check(), since an exception would leak what libtiff holds.
class TiffFile : public ExifDirectory {
 public:
  // Throws unless the image's tags and pixels lie within the file, and its size within the limit.
  explicit TiffFile(std::string_view bytes);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  // The tag's value, or else the format's default, or else 0. `Value` must be libtiff's type for
  // it.
  template <class Value>
  Value Field(std::uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  // Returns the size of the first image of an open file, whose tags may lie anywhere in it, or
  // zeros if it has none. It reads no pixels.
  static std::pair<std::int64_t, std::int64_t> DeclaredSize(int descriptor);

  // Throws if a call did not succeed, or reported lost pixels.
  void Check(bool succeeded) const;

  // Leaves the image for the tags that TIFFTAG_EXIFIFD or TIFFTAG_GPSIFD points to, if any.
  void Enter(std::uint32_t pointer_tag);

  std::string Text(int tag) const override;
  std::optional<double> Number(int tag, std::size_t index) const override;

 private:
  void Open(const char* mode);
  const TIFFField* FindField(int tag) const;

  static TiffFile& Self(thandle_t handle) { return *static_cast<TiffFile*>(handle); }
  static tmsize_t Read(thandle_t handle, void* out, tmsize_t count);
  static toff_t Seek(thandle_t handle, toff_t offset, int origin);
  static int Map(thandle_t handle, void** start, toff_t* size);
  static int KeepError(TIFF* tiff, void* handle, const char* module, const char* format,
                       va_list arguments);
  static int KeepIfPixelsAreLost(TIFF* tiff, void* handle, const char* module, const char* format,
                                 va_list arguments);

  std::string_view bytes_;
  std::uint64_t position_ = 0;
  bool read_past_end_ = false;
  bool has_tags_ = true;
  std::array<char, 256> first_error_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace tiepoint
