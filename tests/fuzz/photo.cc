// Feeds every decoder, with its library. Anything but an Error or a lack of memory is a fault.

#include "image/photo.h"

#include <cstdlib>
#include <new>

#include "entry.h"

namespace tiepoint {
namespace {

// Larger images only repeat the same code, slowly.
constexpr std::size_t kMostPixelsToDecodeThrice = 1 << 20;

void Decode(std::string_view file) {
  const Photo photo = DecodePhoto(file);
  const std::size_t size = photo.pixels.size();
  if (size == 0 || (photo.opacity.size() != 0 && photo.opacity.size() != size)) std::abort();
  if (size > kMostPixelsToDecodeThrice) return;
  if (DecodeMask(file).size() != size) std::abort();
  if (DecodeColours(file).width != photo.pixels.width()) std::abort();
}

}  // namespace

void Feed(std::string_view bytes) {
  try {
    Decode(bytes);
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace tiepoint
