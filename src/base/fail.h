#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "tiepoint/error.h"

namespace tiepoint {

template <class Exception = Error, class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] inline void FailWithErrno(std::string_view subject, int error = errno) {
  Fail("{}: {}", subject, std::generic_category().message(error));
}

// For work whose errors hold only the cause.
template <class Work>
auto NamingInErrors(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    Fail("{}: {}", subject, error.what());
  }
}

// Write `holds` so that NaN makes it false.
template <class Value>
void Require(bool holds, std::string_view option, const Value& value, std::string_view constraint) {
  if (!holds) Fail<OptionError>("{} is {}, but must be {}", option, value, constraint);
}

template <class Value>
void RequireWithin(std::string_view option, Value value, Value low, Value high) {
  Require(value >= low && value <= high, option, value, fmt::format("from {} to {}", low, high));
}

}  // namespace tiepoint
