// Builds SIFT's Gaussian pyramid on CUDA; scale_space.h defines it. One kernel launch makes one
// level, with both passes of the separable blur, so that a level is read and written once.

#include "features/grey.h"
#include "features/sift/cuda.h"
#include "gpu/cuda_kernel.cuh"

namespace tiepoint::sift {
namespace {

// The width of a block's tile, with its halo. A block has a thread for each column.
constexpr int kBlurTileColumns = 256;
constexpr int kBlurTileRows = 32;

// Converts the uploaded pixels to the working image.
// Split: a thread per column of kGreyConversionRowsPerThread rows.
// Bound: memory bandwidth.
__global__ void ConvertToGrey(ImageView image, float downscale_x, float downscale_y,
                              ImagePlane out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  ForEachGreyOfColumn(image, {out.width, out.height, downscale_x, downscale_y}, x,
                      blockIdx.y * kGreyConversionRowsPerThread,
                      [&](int y, float grey) { out.Row(y)[x] = grey; });
}

// One column of a tile, with kRadius more rows at each end. A source's Read() fills it, repeating
// the image's edge rows.
template <int kRadius>
using BlurTileColumn = float[kBlurTileRows + 2 * kRadius];

// A source for Blur() that reads a stored plane.
struct StoredBlurInput {
  ImagePlane plane;

  template <int kRadius>
  __device__ void Read(int x, int top, BlurTileColumn<kRadius>& column) const {
    const float* pixel = plane.ClampedRow(top - kRadius) + x;
#pragma unroll
    for (int i = 0; i < kBlurTileRows + 2 * kRadius; ++i) {
      column[i] = __ldg(pixel);
      if (unsigned(top - kRadius + i) < unsigned(plane.height - 1)) pixel += plane.pitch;
    }
  }
};

// A source for Blur() that upsamples a plane by kFactor as it reads, so that the upsampled image is
// never stored.
template <int kFactor>
struct UpsampledBlurInput {
  ImagePlane plane;

  template <int kRadius>
  __device__ void Read(int x, int top, BlurTileColumn<kRadius>& column) const {
    constexpr int kAbove = DivideRoundingUp(kRadius, kFactor);
    float rows[kBlurTileRows / kFactor + 2 * kAbove + 1];
#pragma unroll
    for (int i = 0; i < kBlurTileRows / kFactor + 2 * kAbove + 1; ++i) {
      const float* row = plane.ClampedRow(top / kFactor - kAbove + i);
      const float left = __ldg(row + x / kFactor);
      rows[i] = left +
                x % kFactor * (1.0f / kFactor) * (__ldg(row + DivideRoundingUp(x, kFactor)) - left);
    }
#pragma unroll
    for (int i = 0; i < kBlurTileRows + 2 * kRadius; ++i) {
      const int y = i - kRadius + kAbove * kFactor;
      const float above = rows[y / kFactor];
      column[i] = y % kFactor == 0
                      ? above
                      : above + y % kFactor * (1.0f / kFactor) * (rows[y / kFactor + 1] - above);
    }
  }
};

// Returns the columns of halo on each side of a tile, rounded up so that float4 accesses stay
// aligned.
__host__ __device__ constexpr int BlurHaloColumns(int radius) { return RoundUp(radius, 4); }
__host__ __device__ constexpr int BlurOutputColumnsPerTile(int radius) {
  return kBlurTileColumns - 2 * BlurHaloColumns(radius);
}

// Returns the filtered value at `centre`, whose neighbours lie beside it in memory.
template <int kRadius>
__device__ __forceinline__ float BlurredValueAt(const SymmetricBlurKernel& taps,
                                                const float* centre) {
  float sum = taps.weights[0] * centre[0];
#pragma unroll
  for (int k = 1; k <= kRadius; ++k) sum += taps.weights[k] * (centre[-k] + centre[k]);
  return sum;
}

// Applies both passes of a Gaussian blur with clamped edges. If `halved` has data, it receives the
// even samples of the result, which start the next octave.
// Split: a block per tile. Each thread filters one column in registers, into shared memory, and
//   then four adjacent pixels of a row at a time.
// Bound: memory bandwidth, 8 bytes per pixel.
template <int kRadius, class Source>
__global__ void __launch_bounds__(kBlurTileColumns)
    Blur(Source source, const TIEPOINT_GRID_CONSTANT SymmetricBlurKernel taps, ImagePlane out,
         ImagePlane halved) {
  constexpr int kHalo = BlurHaloColumns(kRadius);
  __shared__ alignas(16) float tile[kBlurTileRows][kBlurTileColumns];
  const int left = blockIdx.x * BlurOutputColumnsPerTile(kRadius);
  const int top = blockIdx.y * kBlurTileRows;

  const int source_x = Clamp<int>(left - kHalo + threadIdx.x, 0, out.width - 1);
  BlurTileColumn<kRadius> column;
  source.template Read<kRadius>(source_x, top, column);
#pragma unroll
  for (int i = 0; i < kBlurTileRows; ++i) {
    tile[i][threadIdx.x] = BlurredValueAt<kRadius>(taps, column + i + kRadius);
  }
  __syncthreads();

  constexpr int kQuadsPerRow = kBlurTileColumns / 4;
  const int offset = threadIdx.x % kQuadsPerRow * 4;
  const int x = left + offset;
  if (offset >= BlurOutputColumnsPerTile(kRadius) || x >= out.width) return;
#pragma unroll 2
  for (int i = threadIdx.x / kQuadsPerRow; i < Min(kBlurTileRows, out.height - top); i += 4) {
    alignas(16) float row[4 + 2 * kHalo];
#pragma unroll
    for (int k = 0; k < 4 + 2 * kHalo; k += 4) {
      *reinterpret_cast<float4*>(row + k) = *reinterpret_cast<const float4*>(&tile[i][offset + k]);
    }
    const float* centre = row + kHalo;
    const float4 quad{
        BlurredValueAt<kRadius>(taps, centre), BlurredValueAt<kRadius>(taps, centre + 1),
        BlurredValueAt<kRadius>(taps, centre + 2), BlurredValueAt<kRadius>(taps, centre + 3)};
    const int y = top + i;
    *reinterpret_cast<float4*>(out.Row(y) + x) = quad;
    if (halved.data != nullptr && y % 2 == 0) {
      *reinterpret_cast<float2*>(halved.Row(y / 2) + x / 2) = {quad.x, quad.z};
    }
  }
}

// Queues Blur(), compiled for the first of the listed radii that is wide enough for `taps`.
template <int kRadius, int... kWider, class Source>
void LaunchBlur(Source source, const SymmetricBlurKernel& taps, ImagePlane out, ImagePlane halved,
                cudaStream_t stream) {
  if constexpr (sizeof...(kWider) > 0) {
    if (taps.radius > kRadius) return LaunchBlur<kWider...>(source, taps, out, halved, stream);
  }
  const dim3 grid(DivideRoundingUp(out.width, BlurOutputColumnsPerTile(kRadius)),
                  DivideRoundingUp(out.height, kBlurTileRows));
  Blur<kRadius><<<grid, kBlurTileColumns, 0, stream>>>(source, taps, out, halved);
}

// Queues the blur that makes one level from a stored plane.
void LaunchPyramidLevelBlur(ImagePlane in, const SymmetricBlurKernel& taps, ImagePlane out,
                            ImagePlane halved, cudaStream_t stream) {
  LaunchBlur<4, 5, 6, 8, 10, 16, kMaxBlurRadiusPx>(StoredBlurInput{in}, taps, out, halved, stream);
}

}  // namespace

void LaunchPyramid(const ImageView& image, const ScaleSpace& space,
                   std::span<const SymmetricBlurKernel> taps, const gpu::CudaStream& stream,
                   const gpu::CudaStream& side) {
  const ImagePlane working = space.WorkingImage();
  const dim3 grid(DivideRoundingUp(working.width, kBlurTileColumns),
                  DivideRoundingUp(working.height, kGreyConversionRowsPerThread));
  ConvertToGrey<<<grid, kBlurTileColumns, 0, stream.get()>>>(image, space.downscale_x,
                                                             space.downscale_y, working);

  const auto blur_upsampled = [&](auto source) {
    // The first filter has a radius of at most 9, for the largest `initial_blur` of 3.
    LaunchBlur<4, 9>(source, taps[0], space.Level(0, 0), {}, stream.get());
  };
  if (space.first_octave_upsampling == 1)
    LaunchPyramidLevelBlur(working, taps[0], space.Level(0, 0), {}, stream.get());
  if (space.first_octave_upsampling == 2) blur_upsampled(UpsampledBlurInput<2>{working});
  if (space.first_octave_upsampling == 4) blur_upsampled(UpsampledBlurInput<4>{working});
  if (space.first_octave_upsampling == 8) blur_upsampled(UpsampledBlurInput<8>{working});
  for (int octave = 0; octave < space.octave_count; ++octave) {
    for (int level = 1; level < space.searched_levels_per_octave + 3; ++level) {
      const bool starts_next =
          level == space.searched_levels_per_octave && octave + 1 < space.octave_count;
      if (level == space.searched_levels_per_octave + 1) side.WaitFor(stream);
      LaunchPyramidLevelBlur(space.Level(octave, level - 1), taps[level],
                             space.Level(octave, level),
                             starts_next ? space.Level(octave + 1, 0) : ImagePlane{},
                             level > space.searched_levels_per_octave ? side.get() : stream.get());
    }
  }
  stream.WaitFor(side);
}

}  // namespace tiepoint::sift
