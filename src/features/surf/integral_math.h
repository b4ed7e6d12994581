#pragma once

// The integral image (Bay, Ess, Tuytelaars and Van Gool 2008, section 3.1). Portable: see
// portable.h.
//
// Entry (x, y) is the sum of the greys above and to the left of the pixel corner (x, y), modulo
// 2^32. A difference of entries is exact whenever its true value fits 32 bits, which that of every
// filter does, however large the image.

#ifdef __cplusplus
#include "base/portable.h"

namespace tiepoint::surf {
#endif

// Three bits more than a byte, for images that were shrunk or came as floats.
TIEPOINT_INTEGER(kWhite, 8 * 255);

struct Integral {
  TIEPOINT_GLOBAL uint32_t* sums;  // One more column and one more row than the image has.
  int width;
  int height;
  int pitch;
};

#ifdef __cplusplus
}  // namespace tiepoint::surf
#endif
