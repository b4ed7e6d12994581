// The kernels of dot_tile.h for x86-64.

#ifdef __x86_64__

#include <immintrin.h>

#include "matching/dot_tile_loop.h"

namespace tiepoint {
namespace {

struct Sse2MultiplyAdder {
  using Vector = __m128i;
  static void MultiplyAdd(Vector& sums, const PackedDescriptorWord* queries,
                          PackedDescriptorWord target) {
    const Vector lanes = _mm_loadu_si128(reinterpret_cast<const Vector*>(queries));
    sums = _mm_add_epi32(sums, _mm_madd_epi16(lanes, _mm_set1_epi32(static_cast<int>(target))));
  }
};

struct Avx2MultiplyAdder {
  using Vector [[gnu::vector_size(32)]] = int;
  [[TIEPOINT_TARGET_AVX2]] static void MultiplyAdd(Vector& sums,
                                                   const PackedDescriptorWord* queries,
                                                   PackedDescriptorWord target) {
    const __m256i lanes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(queries));
    sums += Vector(_mm256_madd_epi16(lanes, _mm256_set1_epi32(static_cast<int>(target))));
  }
};

struct Avx512MultiplyAdder {
  using Vector [[gnu::vector_size(64)]] = int;
  [[TIEPOINT_TARGET_AVX512]] static void MultiplyAdd(Vector& sums,
                                                     const PackedDescriptorWord* queries,
                                                     PackedDescriptorWord target) {
    sums = Vector(_mm512_dpbusd_epi32(__m512i(sums), _mm512_loadu_si512(queries),
                                      _mm512_set1_epi32(static_cast<int>(target))));
  }
};

}  // namespace

void ComputeDotTileSse2(const PackedWordPerQuery* panel, const PackedDescriptorWord* targets,
                        DotProductTile& dots) {
  ComputeDotTile<Sse2MultiplyAdder, 64, 2, 4>(panel, targets, dots);
}

[[TIEPOINT_TARGET_AVX2]] void ComputeDotTileAvx2(const PackedWordPerQuery* panel,
                                                 const PackedDescriptorWord* targets,
                                                 DotProductTile& dots) {
  ComputeDotTile<Avx2MultiplyAdder, 64, 4, 2>(panel, targets, dots);
}

[[TIEPOINT_TARGET_AVX2]] void ComputeSignedDotTileAvx2(const PackedWordPerQuery* panel,
                                                       const PackedDescriptorWord* targets,
                                                       DotProductTile& dots) {
  ComputeDotTile<Avx2MultiplyAdder, 32, 4, 2>(panel, targets, dots);
}

[[TIEPOINT_TARGET_AVX512]] void ComputeDotTileAvx512(const PackedWordPerQuery* panel,
                                                     const PackedDescriptorWord* targets,
                                                     DotProductTile& dots) {
  ComputeDotTile<Avx512MultiplyAdder, 32, 8, 2>(panel, targets, dots);
}

}  // namespace tiepoint

#endif
