#include "gpu/devices.h"

#include <gtest/gtest.h>

namespace tiepoint::gpu {
namespace {

bool HasTensorCores(const char* name, int major, int minor) {
  return HasIntegerTensorCores({.name = name, .major = major, .minor = minor});
}

TEST(Devices, CardsBeforeTuringHaveNoIntegerTensorCores) {
  EXPECT_FALSE(HasTensorCores("Tesla P100-PCIE-16GB", 6, 0));
  EXPECT_FALSE(HasTensorCores("NVIDIA GeForce GTX 1080 Ti", 6, 1));
  EXPECT_FALSE(HasTensorCores("Tesla V100-SXM2-16GB", 7, 0));
}

TEST(Devices, OnlyTheSmallTuringCardsLackTensorCores) {
  for (const char* name : {"NVIDIA GeForce GTX 1660 SUPER", "GeForce GTX 1650 with Max-Q Design",
                           "NVIDIA GeForce MX450", "NVIDIA T400 4GB", "Quadro T2000"}) {
    EXPECT_FALSE(HasTensorCores(name, 7, 5)) << name;
  }
  for (const char* name :
       {"Tesla T4", "Tesla T10", "NVIDIA GeForce RTX 2060", "Quadro RTX 4000", "Quadro RTX 6000"}) {
    EXPECT_TRUE(HasTensorCores(name, 7, 5)) << name;
  }
}

TEST(Devices, EveryLaterCardHasTensorCores) {
  EXPECT_TRUE(HasTensorCores("NVIDIA GeForce MX570", 8, 6));
  EXPECT_TRUE(HasTensorCores("NVIDIA GeForce RTX 5090", 12, 0));
}

}  // namespace
}  // namespace tiepoint::gpu
