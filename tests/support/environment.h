#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/cpu.h"
#include "tiepoint/device.h"
#include "tiepoint/features.h"

namespace tiepoint::test {

// One way of running the extractor or the matcher.
struct BackEnd {
  bool DriverAllocates() const { return device.backend == Backend::kOpenCl; }

  Device device;
  InstructionSet set = BestInstructionSet();
  FeatureType type = FeatureType::kSift;
};

inline constexpr Device kCpu{Backend::kCpu};
inline constexpr Device kGpu{Backend::kCuda};
inline constexpr Device kOpenCl{Backend::kOpenCl};

// Each instruction set that this CPU has, CUDA and OpenCL.
std::vector<BackEnd> AllBackEnds();
std::vector<BackEnd> EachDeviceAndType();
std::string NameOf(const testing::TestParamInfo<BackEnd>& info);

// Skips a test whose device is missing, or fails it if TIEPOINT_REQUIRE_GPU is 1.
class BackEndTest : public testing::TestWithParam<BackEnd> {
 protected:
  void SetUp() override;
};

// The folder in TIEPOINT_DATA, or an empty path.
std::filesystem::path DataFolder();

#define SKIP_WITHOUT_DATA() \
  if (::tiepoint::test::DataFolder().empty()) GTEST_SKIP() << "TIEPOINT_DATA is not set"

// Removed, with all in it, at the end of the test.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  // Returns the file's path.
  std::filesystem::path Write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// The message of the Error that `action` throws, or nothing.
std::string ErrorOf(const std::function<void()>& action);

}  // namespace tiepoint::test
