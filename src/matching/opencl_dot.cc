#include "matching/opencl_dot.h"

#include "tiepoint/error.h"

namespace tiepoint {

// The text of the OpenCL program, which the build joins from the portable headers and the kernels.
extern const char* const kOpenClSearchSource;

std::vector<std::string> PackedDotCompilerOptions(const opencl::OpenClDeviceInfo& device) {
  constexpr int kFirstComputeCapabilityWithDp4a = 61;
  std::vector<std::string> options;
  if (device.nvidia_compute_capability >= kFirstComputeCapabilityWithDp4a)
    options.emplace_back("-cl-std=CL1.2 -DDOT_BY_NVIDIA");
  if (device.HasExtension("cl_khr_integer_dot_product"))
    options.emplace_back("-cl-std=CL3.0 -DDOT_BY_KHRONOS");
  // AMD's driver does not say which cards have the instruction, but its compiler refuses it for the
  // others.
  if (device.HasExtension("cl_amd_media_ops")) options.emplace_back("-cl-std=CL1.2 -DDOT_BY_AMD");
  return options;
}

const opencl::OpenClProgram& CompileOpenClSearches(int device,
                                                   std::span<const std::string> options) {
  for (const std::string& one : options) {
    try {
      return opencl::OpenClProgram::For(device, kOpenClSearchSource, one);
    } catch (const Error&) {
      // A fault that is not the instruction's comes again below, and is reported there.
      continue;
    }
  }
  return opencl::OpenClProgram::For(device, kOpenClSearchSource);
}

}  // namespace tiepoint
