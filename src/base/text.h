#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace tiepoint {

// Orders runs of digits by value, so that "frame9" comes before "frame10".
bool NaturalLess(std::string_view a, std::string_view b);

// Empty unless the whole of `text` is one number.
template <class Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace tiepoint
