#pragma once

#include "multiview/alignment/align.h"
#include "pipeline/model/align_inputs.h"
#include "pipeline/runtime/runtime.h"

namespace tiepoint {

// Aligns the images, and returns their model by the database's ids, without colours. It takes the
// pairs out of the inputs. Throws if the known poses contradict the matches.
SparseModel AlignImages(AlignInputs& inputs, Runtime& runtime, const BundleAdjuster& adjust);

}  // namespace tiepoint
