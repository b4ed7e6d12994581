#include "flag_parser.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "base/fail.h"
#include "command_line.h"

namespace tiepoint::cli {

bool AsksForHelp(const std::vector<std::string>& words) {
  return std::ranges::count(words, "-h") + std::ranges::count(words, "--help") > 0;
}

// Boost.Program_options is not used, because it refuses the empty value in "--name=", and takes a
// following flag for a missing value.
ColmapFlagsByName ParseColmapFlags(std::string_view command, const std::vector<std::string>& words,
                                   const std::function<bool(const std::string&)>& is_known) {
  ColmapFlagsByName given;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::size_t equals = word->find('=');
    const std::string typed = word->substr(0, equals);
    const std::string name = typed.starts_with("--") ? typed.substr(2) : "";
    const std::string folded = boost::to_lower_copy(name);
    if (!is_known(folded) && folded != "project_path")
      Fail<UsageError>("\"{}\" is not a flag of {}; -h lists them", typed, command);
    const bool value_follows = equals == std::string::npos;
    if (value_follows) ++word;
    if (value_follows && (word == words.end() || word->starts_with("--")))
      Fail<UsageError>("{} needs a value", typed);
    const std::string value = value_follows ? *word : word->substr(equals + 1);
    if (!given.emplace(folded, ColmapFlagWithOrigin{{name, value}, typed}).second)
      Fail<UsageError>("{} is given twice", typed);
  }
  return given;
}

}  // namespace tiepoint::cli
