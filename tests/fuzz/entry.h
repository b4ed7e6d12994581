#pragma once

// Defines libFuzzer's entry point for every fuzzer. Throwing an Error is the right answer to bad
// input; any other exception, or a crash, is a bug.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "tiepoint/error.h"

namespace tiepoint {

// Passes one input to the code under test. Each fuzzer defines this function.
void Feed(std::string_view bytes);

inline void Expect(bool holds) {
  if (!holds) std::abort();
}

// Returns `prepare()`. An Error from it ends the fuzzer, which would otherwise pass without ever
// reaching the code under test.
template <class Prepare>
auto OrAbort(const Prepare& prepare) {
  try {
    return prepare();
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    std::abort();
  }
}

// Removes the input's first byte and returns it, or 0 if the input is empty.
inline std::uint8_t TakeByte(std::string_view& bytes) {
  if (bytes.empty()) return 0;
  const auto byte = static_cast<std::uint8_t>(bytes.front());
  bytes.remove_prefix(1);
  return byte;
}

// Removes the input up to and with the first separator, and returns what came before that.
inline std::string_view TakeUntil(std::string_view& bytes, char separator) {
  const std::string_view part = bytes.substr(0, bytes.find(separator));
  bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
  return part;
}

// Returns each line as one word of a command line. Slashes are dropped, so that no word names a
// device such as /dev/stdin, on which a reader would wait.
inline std::vector<std::string> WordsFromLines(std::string_view lines) {
  std::vector<std::string> words;
  while (!lines.empty()) std::erase(words.emplace_back(TakeUntil(lines, '\n')), '/');
  return words;
}

}  // namespace tiepoint

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    tiepoint::Feed({reinterpret_cast<const char*>(data), size});
  } catch (const tiepoint::Error&) {
    return 0;
  }
  return 0;
}
