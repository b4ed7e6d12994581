#pragma once

// A portable header is written in what C++, CUDA and OpenCL C 1.2 have in common, so that all three
// back ends compile the same maths. An OpenCL program is this file's text followed by theirs.

#ifdef __OPENCL_VERSION__

// As on the other back ends, the guided test must not fuse a product with a sum.
#pragma OPENCL FP_CONTRACT OFF

#define TIEPOINT_INLINE static inline
#define TIEPOINT_INTEGER(name, value) enum { name = (value) }
#define TIEPOINT_REAL(name, value) __constant float name = (value)
#define TIEPOINT_GLOBAL __global
#define TIEPOINT_LOCAL __local
#define TIEPOINT_KERNEL_BODY static inline
#define TIEPOINT_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#define Min min
#define Max max
#define Clamp clamp
#define fabsf fabs
#define sqrtf sqrt
#define cosf cos
#define sinf sin

typedef char int8_t;
typedef ushort uint16_t;
typedef uint uint32_t;

#else

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "base/inline.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define TIEPOINT_INTEGER(name, value) constexpr int name = (value)
#define TIEPOINT_REAL(name, value) constexpr float name = (value)
// NOLINTEND(bugprone-macro-parentheses)
// What a pointer points into: the device's memory, or that which a group of threads shares.
#define TIEPOINT_GLOBAL
#define TIEPOINT_LOCAL
// For the GPU alone.
#define TIEPOINT_KERNEL_BODY __device__ __forceinline__
#define TIEPOINT_BARRIER() __syncthreads()

#endif
