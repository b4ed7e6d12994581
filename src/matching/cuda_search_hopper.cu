// The plain search on the wgmma instruction, which only sm_90a has. For any other architecture the
// kernel is empty.

#include "gpu/cuda.h"
#include "matching/cuda_pair_view.cuh"

namespace tiepoint {
namespace {

constexpr int kHopperThreadsPerBlock = 512;
// A stage is the targets between two barriers. It is large, since barriers idle the tensor cores.
constexpr int kTargetsPerSharedBuffer = 4 * kTargetsPerCudaTile;
constexpr int kUint4sPerSharedBuffer = kTargetsPerSharedBuffer * kUint4sPerDescriptor;
// The swizzle repeats every eight targets, and a tile must be aligned to that many bytes.
constexpr int kSwizzlePeriodBytes = 1024;
constexpr int kSharedMemoryBytesPerBlock =
    2 * kUint4sPerSharedBuffer * sizeof(uint4) + kSwizzlePeriodBytes;

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

constexpr int kLaunchBoundThreads = kHopperThreadsPerBlock;
// A slab is the queries that one instruction multiplies: 16 for each of four warps.
constexpr int kQueriesPerWgmma = 64;
// A warp group is the four warps that issue an instruction together.
constexpr int kThreadsPerWarpGroup = 4 * gpu::kWarpSize;
constexpr int kQuerySlabsPerWarpGroup =
    kQueriesPerCudaBlock / kQueriesPerWgmma / (kHopperThreadsPerBlock / kThreadsPerWarpGroup);
constexpr int kWgmmaStepsPerDescriptor = kDescriptorSize / 32;

// A lane's products of two queries with its chunk of a tile.
using LaneDotProducts = int[kTargetsPerCudaTile / 2];
// A lane's share of 32 elements of two queries.
using WgmmaQueryFragment = uint4;

// Returns the operand by which wgmma finds a tile in shared memory. It holds the address and two
// strides in units of 16 bytes, and then the swizzle mode (PTX ISA, "Matrix descriptor format").
__device__ __forceinline__ std::uint64_t MatrixDescriptorOf(const uint4* tile) {
  const std::uint64_t address = __cvta_generic_to_shared(tile) >> 4 & 0x3FFF;
  return address | 1ULL << 16 | std::uint64_t{kSwizzlePeriodBytes >> 4} << 32 | 1ULL << 62;
}

#define TIEPOINT_FOUR(i) "+r"(dots[i]), "+r"(dots[i + 1]), "+r"(dots[i + 2]), "+r"(dots[i + 3])
#define TIEPOINT_SIXTEEN(i) \
  TIEPOINT_FOUR(i), TIEPOINT_FOUR(i + 4), TIEPOINT_FOUR(i + 8), TIEPOINT_FOUR(i + 12)
#define TIEPOINT_DOTS \
  TIEPOINT_SIXTEEN(0), TIEPOINT_SIXTEEN(16), TIEPOINT_SIXTEEN(32), TIEPOINT_SIXTEEN(48)

// Starts to multiply 32 elements of a slab by those of a tile. The first step overwrites the sums.
template <int kStep>
__device__ __forceinline__ void StartWgmmaStep(WgmmaQueryFragment queries, std::uint64_t tile,
                                               LaneDotProducts& dots) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k32.s32.u8.u8 {"
      "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,"
      "%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,"
      "%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
      "}, {%64,%65,%66,%67}, %68, %69;"
      : TIEPOINT_DOTS
      : "r"(queries.x), "r"(queries.y), "r"(queries.z), "r"(queries.w), "l"(tile + 2 * kStep),
        "n"(kStep > 0 ? 1 : 0));
}

// Computes a slab's products with a tile. Of every four in `dots`, the first two belong to the
// lane's upper query and the others to its lower query.
__device__ __forceinline__ void MultiplyQueriesByTile(
    const WgmmaQueryFragment (&slab)[kWgmmaStepsPerDescriptor], std::uint64_t tile,
    LaneDotProducts& dots) {
  asm volatile("wgmma.fence.sync.aligned;" : TIEPOINT_DOTS::"memory");
  StartWgmmaStep<0>(slab[0], tile, dots);
  StartWgmmaStep<1>(slab[1], tile, dots);
  StartWgmmaStep<2>(slab[2], tile, dots);
  StartWgmmaStep<3>(slab[3], tile, dots);
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : TIEPOINT_DOTS::"memory");
}

// Returns the highest product of the lane's upper query if `lower` is 0, or of its lower one if 1.
__device__ __forceinline__ int MaximumOfRow(const LaneDotProducts& dots, int lower) {
  int maximum = 0;
#pragma unroll
  for (int i = 2 * lower; i < kTargetsPerCudaTile / 2; i += 4) {
    maximum = __vimax3_s32(maximum, dots[i], dots[i + 1]);
  }
  return maximum;
}

template <MatchDirection kDirection>
__device__ __forceinline__ void SearchBlock(const DeviceMatchBatch& batch) {
  extern __shared__ uint4 unaligned[];
  uint4* const stages =
      unaligned + -__cvta_generic_to_shared(unaligned) % kSwizzlePeriodBytes / sizeof(uint4);

  const BlockMatchView<kDirection> view(batch);
  view.ClearMatchesToCrossCheck();
  if (blockIdx.x * kQueriesPerCudaBlock >= view.query_count) return;
  // The shuffle tells the compiler that all lanes of the warp have the same value.
  const int group_row = __shfl_sync(
      gpu::kFullWarpMask,
      blockIdx.x * kQueriesPerCudaBlock +
          threadIdx.x / kThreadsPerWarpGroup * kQuerySlabsPerWarpGroup * kQueriesPerWgmma,
      0);
  const auto row_of = [&](int slab, int lower) {
    return group_row + slab * kQueriesPerWgmma + gpu::WarpIndex() % 4 * 16 + 8 * lower +
           QuadIndex();
  };
  const int begin = view.FirstTargetOfSplit(blockIdx.z);
  const int end = view.FirstTargetOfSplit(blockIdx.z + 1);
  const auto start_stage = [&](int first, int buffer) {
    StartCopyToSharedMemory<kHopperThreadsPerBlock>(view.targets, first,
                                                    min(kTargetsPerSharedBuffer, end - first),
                                                    stages + buffer * kUint4sPerSharedBuffer);
  };
  start_stage(begin, 0);

  WgmmaQueryFragment slabs[kQuerySlabsPerWarpGroup][kWgmmaStepsPerDescriptor];
#pragma unroll
  for (int slab = 0; slab < kQuerySlabsPerWarpGroup; ++slab) {
    const auto words = [&](int lower) {
      const uint4* segments = SegmentsOf(view.queries, view.QueryOf(row_of(slab, lower)));
      return reinterpret_cast<const unsigned*>(segments) + LaneInQuad();
    };
    const unsigned* upper = words(0);
    const unsigned* lower = words(1);
#pragma unroll
    for (int step = 0; step < kWgmmaStepsPerDescriptor; ++step) {
      slabs[slab][step] = {__ldg(upper + 8 * step), __ldg(lower + 8 * step),
                           __ldg(upper + 8 * step + 4), __ldg(lower + 8 * step + 4)};
    }
  }

  TopTwoChunkMaxima found[kQuerySlabsPerWarpGroup][2];
  LaneDotProducts dots{};
  for (int first = begin, buffer = 0; first < end; first += kTargetsPerSharedBuffer, buffer ^= 1) {
    AwaitCopies();
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    start_stage(first + kTargetsPerSharedBuffer, buffer ^ 1);
    if (group_row >= view.query_count) continue;

    std::uint64_t tile = MatrixDescriptorOf(stages + buffer * kUint4sPerSharedBuffer);
#pragma unroll 1
    for (int at = first; at < min(first + kTargetsPerSharedBuffer, end);
         at += kTargetsPerCudaTile) {
#pragma unroll
      for (int slab = 0; slab < kQuerySlabsPerWarpGroup; ++slab) {
        MultiplyQueriesByTile(slabs[slab], tile, dots);
        found[slab][0].Add(MaximumOfRow(dots, 0), at);
        found[slab][1].Add(MaximumOfRow(dots, 1), at);
      }
      tile += kTargetsPerCudaTile * kUint4sPerDescriptor;
    }
  }
#pragma unroll
  for (int i = 0; i < 2 * kQuerySlabsPerWarpGroup; ++i) {
    found[i / 2][i % 2].best_chunk_start += 2 * LaneInQuad();
    view.Store(row_of(i / 2, i % 2), found[i / 2][i % 2]);
  }
}

#else

// The host knows the empty kernel by this low launch bound.
constexpr int kLaunchBoundThreads = gpu::kWarpSize;

template <MatchDirection kDirection>
__device__ void SearchBlock(const DeviceMatchBatch& /*batch*/) {}

#endif

// Finds each query's two highest chunk maxima.
// Split: four groups of four warps hold 128 queries each in registers, and take turns at the tensor
//   cores while the others reduce their products. The block streams targets through shared memory.
// Bound: the tensor cores.
template <MatchDirection kDirection>
__global__ void __launch_bounds__(kLaunchBoundThreads, 1)
    HopperSearch(const TIEPOINT_GRID_CONSTANT DeviceMatchBatch batch) {
  SearchBlock<kDirection>(batch);
}

auto HopperSearchKernelFor(MatchDirection direction) {
  return direction == MatchDirection::kForward ? HopperSearch<MatchDirection::kForward>
                                               : HopperSearch<MatchDirection::kReverse>;
}

}  // namespace

bool TryPrepareHopperSearchKernel() {
  for (const MatchDirection direction : {MatchDirection::kForward, MatchDirection::kReverse}) {
    cudaFuncAttributes attributes{};
    gpu::ThrowIfCudaFailed(cudaFuncGetAttributes(&attributes, HopperSearchKernelFor(direction)),
                           "loading kernels");
    if (attributes.maxThreadsPerBlock < kHopperThreadsPerBlock) return false;
    gpu::ThrowIfCudaFailed(cudaFuncSetAttribute(HopperSearchKernelFor(direction),
                                                cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                kSharedMemoryBytesPerBlock),
                           "reserving shared memory");
  }
  return true;
}

void LaunchHopperNeighbourSearch(const DeviceMatchBatch& batch, MatchDirection direction,
                                 cudaStream_t stream) {
  const dim3 grid = SearchGridOf(batch);
  HopperSearchKernelFor(
      direction)<<<grid, kHopperThreadsPerBlock, kSharedMemoryBytesPerBlock, stream>>>(batch);
}

}  // namespace tiepoint
