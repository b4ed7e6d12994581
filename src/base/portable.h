#pragma once

// A portable header is written in what C++, CUDA and OpenCL C 1.2 have in common, so that all three
// back ends compile the same maths. An OpenCL program is this file's text followed by theirs.

#ifdef __OPENCL_VERSION__

// Fused multiply-adds are off, as on the other back ends, so that guided matching accepts the same
// candidates on all of them.
#pragma OPENCL FP_CONTRACT OFF

#define TIEPOINT_INLINE static inline
#define TIEPOINT_INTEGER(name, value) enum { name = (value) }
#define TIEPOINT_REAL(name, value) __constant float name = (value)
#define TIEPOINT_CONST_REF(Type) const struct Type
#define TIEPOINT_GLOBAL __global
#define TIEPOINT_LOCAL __local
#define TIEPOINT_KERNEL_BODY static inline
#define TIEPOINT_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#define Min min
#define Max max
#define Clamp clamp
#define fabsf fabs
#define fminf fmin
#define fmaxf fmax
#define sqrtf sqrt
#define cosf cos
#define sinf sin
#define ceilf ceil
#define exp2f exp2

typedef char int8_t;
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;

#else

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "base/inline.h"

// TIEPOINT_INTEGER and TIEPOINT_REAL declare a compile-time int and a compile-time float.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define TIEPOINT_INTEGER(name, value) constexpr int name = (value)
#define TIEPOINT_REAL(name, value) constexpr float name = (value)
// TIEPOINT_CONST_REF is the type of a parameter that is a structure, and is only read. OpenCL has
// no references, and takes it by value.
#define TIEPOINT_CONST_REF(Type) const Type&
// NOLINTEND(bugprone-macro-parentheses)
// OpenCL needs a pointer's address space: TIEPOINT_GLOBAL is the device's memory, and
// TIEPOINT_LOCAL is the memory that a group of threads shares. C++ and CUDA need neither.
#define TIEPOINT_GLOBAL
#define TIEPOINT_LOCAL
// TIEPOINT_KERNEL_BODY marks a function that runs only on the GPU. In it, TIEPOINT_BARRIER() waits
// for all the threads of the group.
#define TIEPOINT_KERNEL_BODY __device__ __forceinline__
#define TIEPOINT_BARRIER() __syncthreads()

#endif
