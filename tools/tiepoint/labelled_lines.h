#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/unicode.h"

namespace tiepoint::cli {

constexpr std::size_t kMaxItemsPrintedPerList = 5;

// Builds lines of text in two columns: a short label, and a value that is escaped for terminals.
class LabelledLines {
 public:
  template <class... Args>
  void Add(std::string_view label, fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format("{:<10}{}\n", label,
                         EscapedForTerminal(fmt::format(format, std::forward<Args>(args)...)));
  }

  // Adds a line for each of the first `max_items` items, and one that counts the rest. Only the
  // first line has the label.
  void AddEach(std::string_view label, const std::vector<std::string>& items,
               std::size_t max_items = kMaxItemsPrintedPerList) {
    for (std::size_t i = 0; i < std::min(items.size(), max_items); ++i) {
      Add(i == 0 ? label : "", "{}", items[i]);
    }
    if (items.size() > max_items) Add("", "and {} more", items.size() - max_items);
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// Joins the first few names with commas, and says how many more there are.
inline std::string JoinFirstFewNames(const std::vector<std::string>& names) {
  const std::size_t shown = std::min(names.size(), kMaxItemsPrintedPerList);
  return fmt::format("{}{}", fmt::join(std::span(names).first(shown), ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

}  // namespace tiepoint::cli
