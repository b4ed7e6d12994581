// Builds SIFT's Gaussian pyramid on CUDA; scale_space.h defines it. One kernel launch makes one
// level, with both passes of the separable blur, so that a level is read and written once.

#include "features/grey.h"
#include "features/sift/cuda.h"
#include "features/sift/cuda_marks.cuh"
#include "gpu/cuda_kernel.cuh"

namespace tiepoint::sift {
namespace {

// The width of a block's tile, with its halo. A block has a thread for each column.
constexpr int kBlurTileColumns = 256;
constexpr int kBlurTileRows = 32;
// The pass along the rows gives each thread a quad of four adjacent pixels, in this many rows.
constexpr int kQuadsPerTileRow = kBlurTileColumns / 4;
constexpr int kQuadRowsPerThread = kBlurTileRows * kQuadsPerTileRow / kBlurTileColumns;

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

// Returns how many blocks the compiler must leave registers for. The radii of the default options
// need few enough for four, whose reads then overlap with each other's arithmetic.
constexpr int BlurBlocksPerMultiprocessor(int radius) { return radius <= 10 ? 4 : 1; }

// Returns the filtered value at `centre`, whose neighbours lie beside it in memory.
template <int kRadius>
__device__ __forceinline__ float BlurredValueAt(const SymmetricBlurKernel& taps,
                                                const float* centre) {
  float sum = taps.weights[0] * centre[0];
#pragma unroll
  for (int k = 1; k <= kRadius; ++k) sum += taps.weights[k] * (centre[-k] + centre[k]);
  return sum;
}

// What a blur writes.
struct BlurOutputs {
  ImagePlane blurred;
  // If this has data, it receives the even samples of `blurred`, which start the next octave.
  ImagePlane halved = {};
  // If these have bytes, they begin at the input's level, and receive the marks of the difference
  // between `blurred` and the input.
  LevelExtremumMarks marks = {};
};

// Returns four adjacent pixels of a blurred row. `in_tile` points to the halo on their left.
template <int kRadius>
__device__ __forceinline__ float4 BlurredQuad(const SymmetricBlurKernel& taps,
                                              const float* in_tile) {
  constexpr int kHalo = BlurHaloColumns(kRadius);
  alignas(16) float row[4 + 2 * kHalo];
#pragma unroll
  for (int k = 0; k < 4 + 2 * kHalo; k += 4)
    *reinterpret_cast<float4*>(row + k) = *reinterpret_cast<const float4*>(in_tile + k);
  const float* centre = row + kHalo;
  return {BlurredValueAt<kRadius>(taps, centre), BlurredValueAt<kRadius>(taps, centre + 1),
          BlurredValueAt<kRadius>(taps, centre + 2), BlurredValueAt<kRadius>(taps, centre + 3)};
}

// Applies both passes of a Gaussian blur with clamped edges, and fills each row up to its pitch.
// Split: a block per tile. Each thread filters one column in registers, into shared memory, and
//   then a quad in each of its rows.
// Bound: memory bandwidth, 8 bytes per pixel.
template <int kRadius, bool kMarks, class Source>
__global__ void __launch_bounds__(kBlurTileColumns, BlurBlocksPerMultiprocessor(kRadius))
    Blur(Source source, const TIEPOINT_GRID_CONSTANT SymmetricBlurKernel taps,
         BlurOutputs outputs) {
  constexpr int kOutputColumns = BlurOutputColumnsPerTile(kRadius);
  __shared__ alignas(16) float tile[kBlurTileRows][kBlurTileColumns];
  const ImagePlane out = outputs.blurred;
  const int left = blockIdx.x * kOutputColumns;
  const int top = blockIdx.y * kBlurTileRows;

  const int source_x = Clamp<int>(left - BlurHaloColumns(kRadius) + threadIdx.x, 0, out.width - 1);
  BlurTileColumn<kRadius> column;
  source.template Read<kRadius>(source_x, top, column);
#pragma unroll
  for (int i = 0; i < kBlurTileRows; ++i) {
    tile[i][threadIdx.x] = BlurredValueAt<kRadius>(taps, column + i + kRadius);
  }

  const int offset = threadIdx.x % kQuadsPerTileRow * 4;
  const int first_row = threadIdx.x / kQuadsPerTileRow * kQuadRowsPerThread;
  const int x = left + offset;
  const bool has_quads = offset < kOutputColumns && x < out.pitch;
  const int row_count = has_quads ? out.height - top - first_row : 0;
  // These first hold the input's quads, and then the differences.
  [[maybe_unused]] float4 differences[kQuadRowsPerThread] = {};
  if constexpr (kMarks) {
#pragma unroll
    for (int i = 0; i < kQuadRowsPerThread; ++i) {
      const float* input = source.plane.Row(top + first_row + i) + x;
      if (i < row_count) differences[i] = __ldg(reinterpret_cast<const float4*>(input));
    }
  }
  __syncthreads();

#pragma unroll(kMarks ? kQuadRowsPerThread : 2)
  for (int i = 0; i < kQuadRowsPerThread; ++i) {
    if (i >= row_count) continue;
    const float4 quad = BlurredQuad<kRadius>(taps, &tile[first_row + i][offset]);
    const int y = top + first_row + i;
    *reinterpret_cast<float4*>(out.Row(y) + x) = quad;
    if (outputs.halved.data != nullptr && i % 2 == 0 && x < out.width)
      *reinterpret_cast<float2*>(outputs.halved.Row(y / 2) + x / 2) = {quad.x, quad.z};
    if constexpr (kMarks) {
      const float4 input = differences[i];
      differences[i] = {quad.x - input.x, quad.y - input.y, quad.z - input.z, quad.w - input.w};
    }
  }

  if constexpr (kMarks) {
    __syncthreads();
    const std::size_t first_quad = (std::size_t(top + first_row) * out.pitch + x) / 4;
    MarkLevelExtrema<kQuadsPerTileRow, kBlurTileColumns>(
        differences, outputs.marks, reinterpret_cast<float4*>(tile), [&](int i, unsigned byte) {
          if (i < row_count) outputs.marks.bytes[first_quad + i * (out.pitch / 4)] = byte;
        });
  }
}

// Queues Blur(), compiled for the first of the listed radii that is wide enough for `taps`.
template <bool kMarks, int kRadius, int... kWider, class Source>
void LaunchBlur(Source source, const SymmetricBlurKernel& taps, const BlurOutputs& outputs,
                cudaStream_t stream) {
  if constexpr (sizeof...(kWider) > 0) {
    if (taps.radius > kRadius) return LaunchBlur<kMarks, kWider...>(source, taps, outputs, stream);
  }
  const dim3 grid(DivideRoundingUp(outputs.blurred.pitch, BlurOutputColumnsPerTile(kRadius)),
                  DivideRoundingUp(outputs.blurred.height, kBlurTileRows));
  Blur<kRadius, kMarks><<<grid, kBlurTileColumns, 0, stream>>>(source, taps, outputs);
}

// Queues the blur that makes one level from a stored plane.
void LaunchPyramidLevelBlur(ImagePlane in, const SymmetricBlurKernel& taps,
                            const BlurOutputs& outputs, cudaStream_t stream) {
  const StoredBlurInput source{in};
  if (outputs.marks.bytes != nullptr) {
    LaunchBlur</*kMarks=*/true, 5, 6, 8, 16, kMaxBlurRadiusPx>(source, taps, outputs, stream);
  } else {
    LaunchBlur</*kMarks=*/false, 4, 6, 10, 16, kMaxBlurRadiusPx>(source, taps, outputs, stream);
  }
}

}  // namespace

void LaunchPyramid(const ImageView& image, const ScaleSpace& space,
                   std::span<const SymmetricBlurKernel> taps, const LevelExtremumMarks& marks,
                   const gpu::CudaStream& stream, const gpu::CudaStream& side) {
  const ImagePlane working = space.WorkingImage();
  const dim3 grid(DivideRoundingUp(working.width, kBlurTileColumns),
                  DivideRoundingUp(working.height, kGreyConversionRowsPerThread));
  ConvertToGrey<<<grid, kBlurTileColumns, 0, stream.get()>>>(image, space.downscale_x,
                                                             space.downscale_y, working);

  const auto blur_upsampled = [&](auto source) {
    // The first filter has a radius of at most 9, for the largest `initial_blur` of 3.
    LaunchBlur</*kMarks=*/false, 4, 9>(source, taps[0], {space.Level(0, 0)}, stream.get());
  };
  if (space.first_octave_upsampling == 1)
    LaunchPyramidLevelBlur(working, taps[0], {space.Level(0, 0)}, stream.get());
  if (space.first_octave_upsampling == 2) blur_upsampled(UpsampledBlurInput<2>{working});
  if (space.first_octave_upsampling == 4) blur_upsampled(UpsampledBlurInput<4>{working});
  if (space.first_octave_upsampling == 8) blur_upsampled(UpsampledBlurInput<8>{working});
  for (int octave = 0; octave < space.octave_count; ++octave) {
    for (int level = 1; level < space.searched_levels_per_octave + 3; ++level) {
      const int searched = space.searched_levels_per_octave;
      const ImagePlane in = space.Level(octave, level - 1);
      BlurOutputs outputs{space.Level(octave, level)};
      if (level == searched && octave + 1 < space.octave_count)
        outputs.halved = space.Level(octave + 1, 0);
      if (level >= 2 && level <= searched + 1) {
        outputs.marks = marks;
        outputs.marks.bytes = marks.ByteOf(space, in.data);
      }
      if (level == searched + 1) side.WaitFor(stream);
      LaunchPyramidLevelBlur(in, taps[level], outputs,
                             level > searched ? side.get() : stream.get());
    }
  }
  stream.WaitFor(side);
}

}  // namespace tiepoint::sift
