#pragma once

// Marks a constant parameter whose address a kernel may take without copying it. Pascal has no such
// parameters, and its compiler makes a copy where it must.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define TIEPOINT_GRID_CONSTANT
#else
#define TIEPOINT_GRID_CONSTANT __grid_constant__
#endif
