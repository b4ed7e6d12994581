#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <memory>
#include <string_view>

#include "image/codecs/libtiff_opener.h"
#include "image/exif.h"

namespace tiepoint {

// A libtiff handle on a file in memory, positioned at the first image. It prints nothing. Errors
// are recorded for ThrowIfLibtiffFailed(), since an exception thrown through libtiff would leak
// what that holds.
class TiffFile : public ExifDirectory {
 public:
  // Opens the file. Throws unless the image's tags and pixels lie within `bytes`, and its size is
  // within the limit.
  explicit TiffFile(std::string_view bytes);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  // Returns the tag's value, or else the format's default, or else 0. `Value` must be libtiff's
  // type for the tag.
  template <class Value>
  Value TagValueOrDefault(std::uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  // Returns the width and height of the first image in an open file, or zeros if it has none. It
  // reads the tags, which may lie anywhere in the file, and no pixels.
  static std::pair<std::int64_t, std::int64_t> DeclaredSize(int descriptor);

  // Throws if `succeeded` is false, or if libtiff has reported an error or lost pixels.
  void ThrowIfLibtiffFailed(bool succeeded) const;

  // Moves from the image's tags to those that TIFFTAG_EXIFIFD or TIFFTAG_GPSIFD points to. If there
  // is no such directory, Text() and Number() find nothing from then on.
  void EnterDirectory(std::uint32_t pointer_tag);

  std::string Text(int tag) const override;
  std::optional<double> Number(int tag, std::size_t index) const override;

 private:
  void Open(const char* mode);
  const TIFFField* FindField(int tag) const;

  // The functions below are libtiff's callbacks. Their `handle` points to the TiffFile.
  static TiffFile& FromClientHandle(thandle_t handle) { return *static_cast<TiffFile*>(handle); }
  static tmsize_t ReadCallback(thandle_t handle, void* out, tmsize_t count);
  static toff_t SeekCallback(thandle_t handle, toff_t offset, int origin);
  static int MapFileCallback(thandle_t handle, void** start, toff_t* size);
  static void RecordError(void* handle, const char* module, const char* format, va_list arguments);
  static void RecordWarningIfPixelsAreLost(void* handle, const char* module, const char* format,
                                           va_list arguments);

  std::string_view bytes_;
  std::uint64_t read_offset_ = 0;
  // This is true once libtiff has asked for bytes beyond the end of the file.
  bool read_past_end_ = false;
  // This is false if EnterDirectory() found no directory.
  bool has_tags_ = true;
  std::array<char, 256> first_error_{};
  LibtiffOpener opener_{RecordError, RecordWarningIfPixelsAreLost, this};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace tiepoint
