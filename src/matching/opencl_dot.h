#pragma once

// Chooses how the OpenCL searches multiply bytes. OpenCL 1.2 has no instruction for four products
// of packed bytes, but Khronos has an extension for it, and AMD's and NVIDIA's compilers have ways
// of their own. opencl_dot.cl has each, and a plain form that runs anywhere.

#include <string>
#include <vector>

#include "gpu/opencl.h"

namespace tiepoint {

// Returns the compiler's options for each instruction that the device may have, best first.
std::vector<std::string> PackedDotCompilerOptions(const opencl::OpenClDeviceInfo& device);

// Returns the searches compiled with the first of `options` that the driver accepts, or else in
// their plain form.
const opencl::OpenClProgram& CompileOpenClSearches(int device,
                                                   std::span<const std::string> options);

}  // namespace tiepoint
