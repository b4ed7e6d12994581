#pragma once

// libFuzzer's entry. An Error is the right answer to bad input; anything else is a finding.

#include <cstdint>
#include <string_view>

#include "tiepoint/error.h"

namespace tiepoint {
void Feed(std::string_view bytes);
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    tiepoint::Feed({reinterpret_cast<const char*>(data), size});
  } catch (const tiepoint::Error&) {
    return 0;
  }
  return 0;
}
