#include "support/environment.h"

#include <cctype>
#include <cstdlib>
#include <fstream>

#include "gpu/devices.h"
#include "tiepoint/error.h"

namespace tiepoint::test {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::vector<BackEnd> AllBackEnds() {
  std::vector<BackEnd> back_ends{{kGpu}};
  for (const InstructionSet set : SupportedInstructionSets()) back_ends.push_back({kCpu, set});
  return back_ends;
}

std::vector<BackEnd> CpuAndGpu() { return {{kCpu}, {kGpu}}; }

std::string NameOf(const testing::TestParamInfo<BackEnd>& info) {
  std::string name(info.param.device.backend == Backend::kCuda ? "Cuda" : Name(info.param.set));
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  return name;
}

void BackEndTest::SetUp() {
  if (GetParam().device.backend == Backend::kCpu) return;
  const std::string why_none = gpu::SurveyCudaDevices().why_none;
  if (why_none.empty()) return;
  ASSERT_NE(Variable("TIEPOINT_REQUIRE_GPU"), "1") << why_none;
  GTEST_SKIP() << why_none;
}

std::filesystem::path DataFolder() { return Variable("TIEPOINT_DATA"); }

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
