#pragma once

#include <string_view>

#include "base/file.h"
#include "base/memory_semaphore.h"
#include "image/exif.h"
#include "image/pixels.h"
#include "tiepoint/error.h"

namespace tiepoint {

// The error for a file that is an image, but of a kind that Tiepoint does not decode.
class UnsupportedImage : public Error {
  using Error::Error;
};

constexpr std::uint64_t kMaxImageFileBytes = 16 * kGibibyte;

// A photo decoded to 8-bit grey, with its metadata.
struct Photo {
  // The pixels as the file stores them. EXIF's orientation is not applied.
  GreyImage pixels;
  PhotoMetadata metadata;
  // This is 0 where a pixel is at least half transparent or ApplyMask() has hidden it, and 255
  // elsewhere. It is empty for an opaque photo without a mask.
  GreyImage opacity;
  // This is true if the file has over 8 bits a sample, and its contrast was adjusted instead of its
  // bit depth simply being scaled down.
  bool is_contrast_stretched = false;
};

// A photo's or a mask's file, of which only the header has been read, so that memory can be
// reserved before the rest is. Its errors give the cause, and leave naming the file to the caller.
class ImageFile {
 public:
  // Reads the header. Throws if that shows that the file is no image, or is over a size limit.
  explicit ImageFile(const std::filesystem::path& path);

  // Returns an estimate of the peak memory needed to read and decode the file.
  std::size_t PeakDecodingMemoryBytes() const;

  // Reads the rest of the file, and returns all its bytes.
  std::string ReadAll() &&;

 private:
  InputFile file_;
  std::string bytes_;
  // The number of pixels that the header declares, or 0 if the start of the file does not tell.
  std::uint64_t declared_pixels_ = 0;
};

// Decodes a file's bytes to grey, and reads its metadata. Like DecodeColours() and DecodeMask(), it
// tells the format by content, and throws an Error with the cause unless the file is a whole image.
Photo DecodePhoto(std::string_view file);
// Decodes a file's bytes to RGB. Transparent pixels become kGreyForMaskedPixels.
ColourImage DecodeColours(std::string_view file);
// Decodes a file's bytes to a mask that is 0 where the image is black or transparent, and 255
// elsewhere. Lossy compression leaves noise in the black, so in such a file anything under half of
// white counts as black.
GreyImage DecodeMask(std::string_view file);

// Decodes a photo to RGB, and returns what `use` makes of that. The memory is reserved in
// `semaphore` until then.
template <class Use>
auto WithColoursOfPhoto(const std::filesystem::path& path, MemorySemaphore& semaphore,
                        const Use& use) {
  ImageFile file(path);
  const MemorySemaphore::Reservation reservation(semaphore, file.PeakDecodingMemoryBytes());
  return use(DecodeColours(std::move(file).ReadAll()));
}

}  // namespace tiepoint
