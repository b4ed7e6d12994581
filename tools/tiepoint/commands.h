#pragma once

// The commands and their options, for the parser, the help, the manual page and the completion.

#include <boost/program_options/options_description.hpp>
#include <span>

#include "command_line.h"

namespace tiepoint::cli {

constexpr std::string_view kPurpose =
    "turns photos into verified matches, in a database that COLMAP opens";

struct Verb {
  std::string_view name;
  std::string_view arguments;
  std::string_view help;
  Action action;
  Command command;  // Of a job.
  std::size_t least_arguments;
  std::size_t most_arguments;
};

std::span<const Verb> Verbs();

boost::program_options::options_description OptionsOf(const Verb& verb);

}  // namespace tiepoint::cli
