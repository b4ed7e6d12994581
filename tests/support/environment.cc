#include "support/environment.h"

#include <cctype>
#include <cstdlib>
#include <fstream>

#include "gpu/devices.h"
#include "gpu/opencl.h"
#include "tiepoint/error.h"

namespace tiepoint::test {
namespace {

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::vector<BackEnd> AllBackEnds() {
  std::vector<BackEnd> back_ends{{kGpu}, {kOpenCl}};
  for (const InstructionSet set : SupportedInstructionSets()) back_ends.push_back({kCpu, set});
  return back_ends;
}

std::vector<BackEnd> EachDeviceAndType() {
  std::vector<BackEnd> back_ends;
  for (const FeatureType type : {FeatureType::kSift, FeatureType::kSurf}) {
    for (const Device device : {kCpu, kGpu, kOpenCl})
      back_ends.push_back({device, BestInstructionSet(), type});
  }
  return back_ends;
}

std::string NameOf(const testing::TestParamInfo<BackEnd>& info) {
  const std::array<std::string_view, 3> names{Name(info.param.set), "Cuda", "OpenCl"};
  std::string name(names.at(static_cast<std::size_t>(info.param.device.backend)));
  if (info.param.type == FeatureType::kSurf) name += "Surf";
  if (info.param.search_kernel == SearchKernel::kFallback)
    name += info.param.device.backend == Backend::kCuda ? "Dp4a" : "Unpacked";
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  return name;
}

void BackEndTest::SetUp() {
  if (GetParam().device.backend == Backend::kCpu) return;
  const std::string why_no_devices = GetParam().device.backend == Backend::kCuda
                                         ? gpu::ListCudaDevices().why_no_devices
                                         : opencl::ListOpenClDevices().why_no_devices;
  if (why_no_devices.empty()) return;
  ASSERT_NE(EnvironmentVariable("TIEPOINT_REQUIRE_GPU"), "1") << why_no_devices;
  GTEST_SKIP() << why_no_devices;
}

std::filesystem::path DataFolder() { return EnvironmentVariable("TIEPOINT_DATA"); }

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "tiepoint-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::Write(const std::filesystem::path& name,
                                           std::string_view bytes) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace tiepoint::test
