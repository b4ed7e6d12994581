#pragma once

#include "tiepoint/features.h"

namespace tiepoint {

// Returns float descriptors as learned ones, in the same bytes on every device. Throws if they are
// too wide or too many, or if a value is not finite. quantise_math.h has the method.
Descriptors QuantiseFloatDescriptors(const FloatDescriptorView& descriptors);

// Quantises descriptors on the GPU that holds them, and copies the results to `host_rows`.
void QuantiseOnCuda(const FloatDescriptorView& descriptors, LearnedDescriptor* host_rows);

}  // namespace tiepoint
