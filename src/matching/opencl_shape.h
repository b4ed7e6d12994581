#pragma once

// What the OpenCL search and its host must agree on. Portable: see portable.h.

#ifdef __cplusplus
#include "base/portable.h"

namespace tiepoint {
#endif

TIEPOINT_INTEGER(kClTileRows, 64);
TIEPOINT_INTEGER(kClGroupItems, 128);

#ifdef __cplusplus
}  // namespace tiepoint
#endif
