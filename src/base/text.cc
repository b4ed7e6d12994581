#include "base/text.h"

#include <algorithm>

namespace tiepoint {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Removes the leading run of digits and returns it without its leading zeros.
std::string_view TakeNumber(std::string_view& text) {
  const std::size_t length = std::ranges::find_if_not(text, IsDigit) - text.begin();
  std::string_view digits = text.substr(0, length);
  text.remove_prefix(length);
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), length));
  return digits;
}

}  // namespace

bool NaturalLess(std::string_view a, std::string_view b) {
  std::string_view rest_a = a;
  std::string_view rest_b = b;
  while (!rest_a.empty() && !rest_b.empty()) {
    if (IsDigit(rest_a[0]) && IsDigit(rest_b[0])) {
      const std::string_view number_a = TakeNumber(rest_a);
      const std::string_view number_b = TakeNumber(rest_b);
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
