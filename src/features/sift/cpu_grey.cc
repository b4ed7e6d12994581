// Makes SIFT's working image on the CPU; features/grey.h defines its pixels.

#include <array>
#include <bit>
#include <cstring>

#include "base/lanes.h"
#include "features/grey.h"
#include "features/sift/cpu.h"

namespace tiepoint::sift {
namespace {

using IntLanes [[gnu::vector_size(sizeof(Lanes))]] = int;

// Each lane loads this many adjacent bytes at once.
constexpr int kBytesPerLane = sizeof(int);

// Returns whether a row is long enough for the loads of DownscaleVectorOfGreys().
bool HoldsWholeLoads(const ImageView& image, float downscale_x) {
  return image.width >= downscale_x + 2 + kBytesPerLane;
}

// Writes DownscaledGreyAt() of an 8-bit grey image for one vector of pixels, from (x, y) on. Each
// lane adds its terms in that function's order, and a lane with fewer terms than another adds
// zeros, so the bits are the same.
TIEPOINT_INLINE void DownscaleVectorOfGreys(const ImageView& image, WorkingImageSize working, int x,
                                            int y, float* out) {
  alignas(32) std::array<float, kFloatsPerSimdVector> lefts, rights;
  alignas(32) std::array<int, kFloatsPerSimdVector> firsts;
  int columns = 0;
  for (int i = 0; i < kFloatsPerSimdVector; ++i) {
    // The lanes past the row's end repeat its last pixel.
    const int own_x = Min(x + i, working.width - 1);
    lefts[i] = own_x * working.downscale_x;
    rights[i] = Min<float>((own_x + 1) * working.downscale_x, image.width);
    firsts[i] = static_cast<int>(lefts[i]);
    const int whole = static_cast<int>(rights[i]);
    columns = Max(columns, whole + (whole < rights[i] ? 1 : 0) - firsts[i]);
  }
  columns = RoundUp(columns, kBytesPerLane);
  for (int& first : firsts) first = Min(first, image.width - columns);
  const Lanes left = *reinterpret_cast<const Lanes*>(lefts.data());
  const Lanes right = *reinterpret_cast<const Lanes*>(rights.data());
  const Lanes first_column = __builtin_convertvector(std::bit_cast<IntLanes>(firsts), Lanes);

  const float top = y * working.downscale_y;
  const float bottom = Min<float>((y + 1) * working.downscale_y, image.height);
  Lanes sum{};
  for (int row = static_cast<int>(top); row < bottom; ++row) {
    const float height = Min<float>(row + 1, bottom) - Max<float>(row, top);
    const auto* bytes = static_cast<const std::uint8_t*>(image.data) + row * image.pitch_bytes;
    Lanes column = first_column;
    for (int offset = 0; offset < columns; offset += kBytesPerLane) {
      const auto load = [&](int lane) {
        int word = 0;
        std::memcpy(&word, bytes + offset + firsts[lane], sizeof word);
        return word;
      };
      const IntLanes words{load(0), load(1), load(2), load(3), load(4), load(5), load(6), load(7)};
      for (int byte = 0; byte < kBytesPerLane; ++byte) {
        const Lanes next = column + 1;
        const Lanes width = (next < right ? next : right) - (column > left ? column : left);
        const Lanes greys = __builtin_convertvector(words >> 8 * byte & 0xFF, Lanes);
        // Adding zero keeps the product from being fused with the sum, which would round otherwise.
        sum += (width > 0 ? width : 0) * height * (kByteToUnitGrey * greys) + 0.0f;
        column = next;
      }
    }
  }
  *reinterpret_cast<Lanes*>(out) = sum / ((right - left) * (bottom - top));
}

}  // namespace

void ConvertToGrey(CpuExecutionOptions cpu, const ImageView& image, const ScaleSpace& space) {
  const ImagePlane out = space.WorkingImage();
  const WorkingImageSize working{out.width, out.height, space.downscale_x, space.downscale_y};
  const bool shrinks_bytes = image.format == PixelFormat::kGrey8 &&
                             (out.width != image.width || out.height != image.height) &&
                             HoldsWholeLoads(image, working.downscale_x);
#pragma omp parallel for num_threads(cpu.threads) schedule(static)
  for (int y = 0; y < out.height; ++y) {
    Vectorized(cpu.instruction_set, [&, image, row = out.Row(y)] {
      if (shrinks_bytes) {
        for (int x = 0; x < working.width; x += kFloatsPerSimdVector)
          DownscaleVectorOfGreys(image, working, x, y, row + x);
      } else {
        ForEachGreyOfRow(image, working, y, [=](int x, float grey) { row[x] = grey; });
      }
    });
  }
}

}  // namespace tiepoint::sift
