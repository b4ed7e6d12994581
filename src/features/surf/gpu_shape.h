#pragma once

// How the kernels divide their work, which their hosts must know. Portable: see portable.h.

#ifdef __cplusplus
#include "base/portable.h"

namespace tiepoint::surf {
#endif

TIEPOINT_INTEGER(kGroupThreads, 128);
TIEPOINT_INTEGER(kBandRows, 32);

// A group's samples are a block, whose filters overlap more than those of a row would.
TIEPOINT_INTEGER(kBlockColumns, 32);
TIEPOINT_INTEGER(kBlockRows, kGroupThreads / kBlockColumns);
TIEPOINT_INTEGER(kThreadRows, 4);  // When it stores responses, a block is this many times as tall.

#ifdef __cplusplus
}  // namespace tiepoint::surf
#endif
