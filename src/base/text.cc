#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>

namespace tiepoint {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Removes the run of digits from the start of `text`, and returns it without its leading zeros.
std::string_view TakeLeadingDigits(std::string_view& text) {
  const std::size_t length = std::ranges::find_if_not(text, IsDigit) - text.begin();
  std::string_view digits = text.substr(0, length);
  text.remove_prefix(length);
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), length));
  return digits;
}

// Returns the quoted word that `text` starts with, if any. A closing quote counts only before a
// separator or at the end of the text.
std::optional<TextWord> LeadingQuotedWord(std::string_view text, std::string_view separators) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kQuotes{
      {{"\"", "\""}, {"'", "'"}, {"\u201C", "\u201D"}, {"\u2018", "\u2019"}}};
  for (const auto& [open, close] : kQuotes) {
    if (!text.starts_with(open)) continue;
    for (std::size_t at = text.find(close, open.size()); at != text.npos;
         at = text.find(close, at + 1)) {
      const std::size_t end = at + close.size();
      if (end < text.size() && separators.find(text[end]) == text.npos) continue;
      return TextWord{text.substr(0, end), text.substr(open.size(), at - open.size())};
    }
  }
  return std::nullopt;
}

}  // namespace

std::string ShortenedForMessage(std::string_view text) {
  constexpr std::size_t kEndBytes = 300;
  if (text.size() <= 3 * kEndBytes) return std::string(text);
  // Converting from UTF-8 to UTF-8 drops the pieces of any character that a cut has split.
  return boost::locale::conv::utf_to_utf<char>(std::string(text.substr(0, kEndBytes)) + " [...] " +
                                               std::string(text.substr(text.size() - kEndBytes)));
}

std::string CountWithNoun(std::size_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

std::vector<TextWord> SplitWords(std::string_view line, std::string_view separators) {
  std::vector<TextWord> words;
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(separators), line.size()));
    if (line.empty()) return words;
    const std::string_view bare = line.substr(0, line.find_first_of(separators));
    words.push_back(LeadingQuotedWord(line, separators).value_or(TextWord{bare, bare}));
    line.remove_prefix(words.back().with_quotes.size());
  }
}

bool NaturalLess(std::string_view a, std::string_view b) {
  std::string_view rest_a = a;
  std::string_view rest_b = b;
  while (!rest_a.empty() && !rest_b.empty()) {
    if (IsDigit(rest_a[0]) && IsDigit(rest_b[0])) {
      const std::string_view number_a = TakeLeadingDigits(rest_a);
      const std::string_view number_b = TakeLeadingDigits(rest_b);
      if (number_a.size() != number_b.size()) return number_a.size() < number_b.size();
      if (number_a != number_b) return number_a < number_b;
    } else {
      if (rest_a[0] != rest_b[0]) return rest_a < rest_b;
      rest_a.remove_prefix(1);
      rest_b.remove_prefix(1);
    }
  }
  return rest_a == rest_b ? a < b : rest_a.empty();
}

}  // namespace tiepoint
