#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tiepoint {

// Orders runs of digits by value, so that "frame9" comes before "frame10".
bool NaturalLess(std::string_view a, std::string_view b);

// Leaves out the middle of a text that is too long for a message.
std::string Shortened(std::string_view text);

struct Word {
  std::string_view typed;
  std::string_view text;  // Without its quotes.
};

// A word in straight or curly quotes may hold separators. A quote that is not closed is just text.
std::vector<Word> SplitWords(std::string_view line, std::string_view separators);

// Empty unless the whole of `text` is one number.
template <class Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace tiepoint
