#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tiepoint {

// Compares strings in natural order: runs of digits count by value, so that "frame9" comes before
// "frame10".
bool NaturalLess(std::string_view a, std::string_view b);

// Returns the text, with "[...]" in place of its middle if it is too long for a message.
std::string ShortenedForMessage(std::string_view text);

// Returns a count with its noun, as in "1 image" or "2 images". The plural defaults to adding "s".
std::string CountWithNoun(std::size_t count, std::string_view noun, std::string_view plural = {});

// One word that SplitWords() found. Both views point into the line that was split.
struct TextWord {
  // The word as it was typed, with any quotes around it.
  std::string_view with_quotes;
  // The word without the quotes around it.
  std::string_view text;
};

// Splits a line at runs of the characters in `separators`. A word in straight or curly quotes may
// contain separators. Any other quote is plain text, as in the file name "it's.jpg".
std::vector<TextWord> SplitWords(std::string_view line, std::string_view separators);

// Returns the number that `text` spells, or nothing unless the whole of `text` is one number.
template <class Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace tiepoint
