// Products of bytes that are packed four to a word, which both OpenCL searches are made of. The
// host defines the macro of an instruction that the device has for them, or none; see opencl_dot.h.

// A descriptor is read in this many segments of four words.
TIEPOINT_INTEGER(kSegmentsPerDescriptor, 8);
TIEPOINT_INTEGER(kWordsPerDescriptor, 4 * kSegmentsPerDescriptor);

#if defined(DOT_BY_KHRONOS) || defined(DOT_BY_AMD) || defined(DOT_BY_NVIDIA)

// Adds the four products of two words' bytes to `sum`.
TIEPOINT_INLINE uint AddDot(uint a, uint b, uint sum) {
#if defined(DOT_BY_KHRONOS)
  return sum + dot_4x8packed_uu_uint(a, b);
#elif defined(DOT_BY_AMD)
  return __builtin_amdgcn_udot4(a, b, sum, false);
#else
  uint result;
  __asm__("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(sum));
  return result;
#endif
}

// These do the same for each element of their vectors.
TIEPOINT_INLINE uint4 AddDots4(uint4 a, uint4 b, uint4 sums) {
  return (uint4)(AddDot(a.x, b.x, sums.x), AddDot(a.y, b.y, sums.y), AddDot(a.z, b.z, sums.z),
                 AddDot(a.w, b.w, sums.w));
}
TIEPOINT_INLINE uint8 AddDots8(uint8 a, uint8 b, uint8 sums) {
  return (uint8)(AddDots4(a.lo, b.lo, sums.lo), AddDots4(a.hi, b.hi, sums.hi));
}

#else

// Without an instruction the bytes are unpacked, which the compiler does once for all the products
// that a word is in.
#define BYTE_PRODUCT(a, b, shift) (((a) >> (shift) & 255) * ((b) >> (shift) & 255))
#define ADD_BYTE_PRODUCTS(a, b, sums)                                                \
  ((sums) + BYTE_PRODUCT(a, b, 0) + BYTE_PRODUCT(a, b, 8) + BYTE_PRODUCT(a, b, 16) + \
   BYTE_PRODUCT(a, b, 24))

TIEPOINT_INLINE uint4 AddDots4(uint4 a, uint4 b, uint4 sums) {
  return ADD_BYTE_PRODUCTS(a, b, sums);
}
TIEPOINT_INLINE uint8 AddDots8(uint8 a, uint8 b, uint8 sums) {
  return ADD_BYTE_PRODUCTS(a, b, sums);
}

#endif
