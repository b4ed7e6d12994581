#include "features/grey.h"
#include "features/sift/cuda.h"

namespace tiepoint::sift {
namespace {

constexpr int kTileColumns = 256;  // With the halo; also the threads of a block.
constexpr int kTileRows = 32;
constexpr int kGreyRows = 8;

// Split: a thread per column of kGreyRows rows. Bound: memory bandwidth.
__global__ void ConvertToGrey(ImageView image, float shrink_x, float shrink_y, Plane out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= out.width) return;
  const bool same_size = out.width == image.width && out.height == image.height;
  const int top = blockIdx.y * kGreyRows;
  for (int y = top; y < Min(top + kGreyRows, out.height); ++y) {
    out.Row(y)[x] = same_size ? GreyAt(image, x, y) : ShrunkGreyAt(image, shrink_x, shrink_y, x, y);
  }
}

struct StoredSource {
  Plane plane;

  __device__ float operator()(int x, int y) const { return __ldg(plane.Row(y) + x); }
};

// Interpolates as it reads, so the upsampled image is never stored.
struct UpsampledSource {
  Plane plane;
  int shift;  // log2 of the factor.
  float per_factor;

  __device__ float operator()(int x, int y) const {
    const int mask = (1 << shift) - 1;
    const float* above = plane.Row(y >> shift);
    const float* below = plane.Row((y + mask) >> shift);
    const auto column = [&](int at) {
      return __ldg(above + at) + (y & mask) * per_factor * (__ldg(below + at) - __ldg(above + at));
    };
    const float left = column(x >> shift);
    return left + (x & mask) * per_factor * (column((x + mask) >> shift) - left);
  }
};

__host__ __device__ constexpr int Halo(int radius) { return RoundUp(radius, 4); }
__host__ __device__ constexpr int OutputColumns(int radius) {
  return kTileColumns - 2 * Halo(radius);
}

template <int kRadius>
__device__ __forceinline__ float Filter(const Taps& taps, const float* centre) {
  float sum = taps.weights[0] * centre[0];
#pragma unroll
  for (int k = 1; k <= kRadius; ++k) sum += taps.weights[k] * (centre[-k] + centre[k]);
  return sum;
}

// Both passes of a Gaussian blur with clamped edges. If `halved` has data, it gets the even
// samples. Split: a block per tile. Each thread filters one column in registers, into shared
// memory, and then
//   four adjacent pixels of a row at a time.
// Bound: memory bandwidth, 8 bytes per pixel.
template <int kRadius, class Source>
__global__ void __launch_bounds__(kTileColumns)
    Blur(Source source, const __grid_constant__ Taps taps, Plane out, Plane halved) {
  constexpr int kHalo = Halo(kRadius);
  __shared__ alignas(16) float tile[kTileRows][kTileColumns];
  const int left = blockIdx.x * OutputColumns(kRadius);
  const int top = blockIdx.y * kTileRows;

  const int source_x = Clamp<int>(left - kHalo + threadIdx.x, 0, out.width - 1);
  float column[kTileRows + 2 * kRadius];
#pragma unroll
  for (int i = 0; i < kTileRows + 2 * kRadius; ++i) {
    column[i] = source(source_x, Clamp(top + i - kRadius, 0, out.height - 1));
  }
#pragma unroll
  for (int i = 0; i < kTileRows; ++i) {
    tile[i][threadIdx.x] = Filter<kRadius>(taps, column + i + kRadius);
  }
  __syncthreads();

  constexpr int kQuadsPerRow = kTileColumns / 4;
  const int offset = threadIdx.x % kQuadsPerRow * 4;
  const int x = left + offset;
  if (offset >= OutputColumns(kRadius) || x >= out.width) return;
#pragma unroll 2
  for (int i = threadIdx.x / kQuadsPerRow; i < Min(kTileRows, out.height - top); i += 4) {
    alignas(16) float row[4 + 2 * kHalo];
#pragma unroll
    for (int k = 0; k < 4 + 2 * kHalo; k += 4) {
      *reinterpret_cast<float4*>(row + k) = *reinterpret_cast<const float4*>(&tile[i][offset + k]);
    }
    const float* centre = row + kHalo;
    const float4 quad{Filter<kRadius>(taps, centre), Filter<kRadius>(taps, centre + 1),
                      Filter<kRadius>(taps, centre + 2), Filter<kRadius>(taps, centre + 3)};
    const int y = top + i;
    *reinterpret_cast<float4*>(out.Row(y) + x) = quad;
    if (halved.data != nullptr && y % 2 == 0) {
      *reinterpret_cast<float2*>(halved.Row(y / 2) + x / 2) = {quad.x, quad.z};
    }
  }
}

// Uses the first of the listed radii that is wide enough.
template <int kRadius, int... kWider, class Source>
void LaunchBlur(Source source, const Taps& taps, Plane out, Plane halved, cudaStream_t stream) {
  if constexpr (sizeof...(kWider) > 0) {
    if (taps.radius > kRadius) return LaunchBlur<kWider...>(source, taps, out, halved, stream);
  }
  const dim3 grid(DivideRoundingUp(out.width, OutputColumns(kRadius)),
                  DivideRoundingUp(out.height, kTileRows));
  Blur<kRadius><<<grid, kTileColumns, 0, stream>>>(source, taps, out, halved);
}

void LaunchLevel(Plane in, const Taps& taps, Plane out, Plane halved, cudaStream_t stream) {
  LaunchBlur<4, 5, 6, 8, 10, 16, kMaxBlurRadius>(StoredSource{in}, taps, out, halved, stream);
}

}  // namespace

void LaunchPyramid(const ImageView& image, const ScaleSpace& space, std::span<const Taps> taps,
                   const gpu::Stream& stream, const gpu::Stream& side) {
  const Plane working = space.Working();
  const dim3 grid(DivideRoundingUp(working.width, kTileColumns),
                  DivideRoundingUp(working.height, kGreyRows));
  ConvertToGrey<<<grid, kTileColumns, 0, stream.get()>>>(image, space.shrink_x, space.shrink_y,
                                                         working);

  if (space.upsampling == 1) {
    LaunchLevel(working, taps[0], space.Level(0, 0), {}, stream.get());
  } else {
    const UpsampledSource source{working, __builtin_ctz(space.upsampling), 1.0f / space.upsampling};
    // The largest initial blur, 3, needs a radius of 9.
    LaunchBlur<4, 9>(source, taps[0], space.Level(0, 0), {}, stream.get());
  }
  for (int octave = 0; octave < space.octave_count; ++octave) {
    for (int level = 1; level < space.levels + 3; ++level) {
      const bool starts_next = level == space.levels && octave + 1 < space.octave_count;
      if (level == space.levels + 1) side.WaitFor(stream);
      LaunchLevel(space.Level(octave, level - 1), taps[level], space.Level(octave, level),
                  starts_next ? space.Level(octave + 1, 0) : Plane{},
                  level > space.levels ? side.get() : stream.get());
    }
  }
  stream.WaitFor(side);
}

}  // namespace tiepoint::sift
