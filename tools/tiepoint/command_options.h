#pragma once

// Gathers the options that a subcommand takes, both those that a database stores and the others.

#include <boost/program_options/options_description.hpp>

#include "commands.h"

namespace tiepoint::cli {

struct CommandOption {
  // Returns its spellings without dashes: its name and, for a stored switch, its "no-" form.
  std::vector<std::string> Spellings() const;

  std::string name;
  // This stands for the value in the help. It is empty for a switch.
  std::string value_name;
  // This says what the option does, and what its default is.
  std::string help;
  // The help lists the option under this heading, unless it is one of the common ones.
  std::string_view heading;
  bool is_stored = false;
};

// Returns the options that the subcommand takes, with those of one heading together.
std::vector<CommandOption> OptionsOf(const Subcommand& subcommand);

// Returns the same options, declared for the parser.
boost::program_options::options_description ParserOptionsOf(const Subcommand& subcommand);

}  // namespace tiepoint::cli
