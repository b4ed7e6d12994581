#pragma once

#include "multiview/adjustment/bundle.h"

namespace tiepoint {

// Solves the problem of bundle.h plainly, with Ceres and automatic derivatives. It shares no
// formula with Tiepoint's own solver.
AdjustmentSummary AdjustBundleWithCeres(Bundle& bundle, const AdjustmentOptions& options);

}  // namespace tiepoint
