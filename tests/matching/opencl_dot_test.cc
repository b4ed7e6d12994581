#include "matching/opencl_dot.h"

#include <gmock/gmock.h>

#include "support/environment.h"

namespace tiepoint::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;

TEST(OpenClDot, AnInstructionIsTriedOnlyWhereTheDeviceMayHaveIt) {
  const auto options_for = [](const char* extensions, int nvidia_compute_capability) {
    return PackedDotCompilerOptions({"", "", 0, extensions, nvidia_compute_capability});
  };
  EXPECT_THAT(options_for(" cl_khr_fp64 cl_khr_integer_dot_product_2 ", 60), IsEmpty());
  EXPECT_THAT(options_for(" ", 61), ElementsAre(EndsWith("NVIDIA")));
  EXPECT_THAT(options_for(" cl_amd_media_ops cl_khr_integer_dot_product ", 0),
              ElementsAre(EndsWith("KHRONOS"), EndsWith("AMD")));
}

using OpenClDotTest = BackEndTest;

TEST_P(OpenClDotTest, AnInstructionThatTheDriverRefusesIsDoneWithout) {
  const std::vector<std::string> refused{
      "-cl-std=CL1.2 -DDOT_BY_KHRONOS -Ddot_4x8packed_uu_uint=Missing"};
  EXPECT_EQ(&CompileOpenClSearches(0, refused), &CompileOpenClSearches(0, {}));
}

// The search is exact without dp4a too, so no other test would notice that it was refused.
TEST_P(OpenClDotTest, NvidiasDriverAcceptsItsInstruction) {
  const opencl::OpenClDeviceInfo& device = opencl::OpenClDeviceAt(0);
  if (device.nvidia_compute_capability < 61) GTEST_SKIP() << "the device has no dp4a";
  const std::vector<std::string> options{PackedDotCompilerOptions(device).front()};
  EXPECT_NE(&CompileOpenClSearches(0, options), &CompileOpenClSearches(0, {}));
}

INSTANTIATE_TEST_SUITE_P(, OpenClDotTest, testing::Values(BackEnd{kOpenCl}), NameOf);

}  // namespace
}  // namespace tiepoint::test
