#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/cpu.h"
#include "matching/search_kernel.h"
#include "tiepoint/device.h"
#include "tiepoint/features.h"

namespace tiepoint::test {

// The parameter of a test that runs an extractor or a matcher in several ways.
struct BackEnd {
  // Tells whether the device's driver calls operator new, which spoils a count of allocations.
  bool DriverAllocates() const { return device.backend == Backend::kOpenCl; }

  Device device;
  InstructionSet set = BestInstructionSet();
  FeatureType type = FeatureType::kSift;
  SearchKernel search_kernel = SearchKernel::kFastest;
};

inline constexpr Device kCpu{Backend::kCpu};
inline constexpr Device kGpu{Backend::kCuda};
inline constexpr Device kOpenCl{Backend::kOpenCl};

// Returns CUDA, OpenCL and each instruction set that this CPU has, all with SIFT.
std::vector<BackEnd> AllBackEnds();

// Returns the CPU, CUDA and OpenCL, each with SIFT and with SURF.
std::vector<BackEnd> EachDeviceAndType();

// Returns the back end's part of a parameterised test's name, such as "CudaSurf".
std::string NameOf(const testing::TestParamInfo<BackEnd>& info);

// Skips a test whose device is missing, or fails it if TIEPOINT_REQUIRE_GPU is 1.
class BackEndTest : public testing::TestWithParam<BackEnd> {
 protected:
  void SetUp() override;
};

// Returns the folder of real photos that TIEPOINT_DATA names, or an empty path if it is not set.
std::filesystem::path DataFolder();

#define SKIP_WITHOUT_DATA() \
  if (::tiepoint::test::DataFolder().empty()) GTEST_SKIP() << "TIEPOINT_DATA is not set"

// A new temporary folder, which the destructor removes with everything in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  // Writes a file in this folder, creating any subfolders in `name`, and returns its path.
  std::filesystem::path Write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// Returns the message of the Error that `action` throws, or an empty string if it throws none.
std::string ErrorOf(const std::function<void()>& action);

}  // namespace tiepoint::test
