#pragma once

#include "multiview/adjustment/bundle.h"

namespace tiepoint {

// Refines the bundle's poses, points, free intrinsics and free mounts. The result does not depend
// on the number of threads.
AdjustmentSummary AdjustBundle(Bundle& bundle, const AdjustmentOptions& options);

}  // namespace tiepoint
