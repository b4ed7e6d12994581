#pragma once

// For tables of rows that have a `name`, or of pointers to such rows.

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <string_view>
#include <vector>

#include "base/fail.h"

namespace tiepoint {

template <class Table>
std::vector<std::string_view> NamesIn(const Table& table) {
  using Named = std::remove_pointer_t<std::ranges::range_value_t<Table>>;
  std::vector<std::string_view> names(table.size());
  std::ranges::transform(table, names.begin(), &Named::name);
  return names;
}

// Ignores case. Throws an OptionError that lists the choices.
inline std::size_t PlaceOfChoice(std::string_view option, std::string_view given,
                                 const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find_if(
      choices, [&](std::string_view choice) { return boost::iequals(choice, given); });
  Require(found != choices.end(), option, fmt::format("\"{}\"", given),
          fmt::format("one of {}", fmt::join(choices, ", ")));
  return found - choices.begin();
}

}  // namespace tiepoint
