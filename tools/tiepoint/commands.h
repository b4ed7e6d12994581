#pragma once

// Lists the program's subcommands. The parser, the help, the manual page and Bash's completion are
// all made from these.

#include <array>
#include <span>

#include "command_line.h"

namespace tiepoint::cli {

// The program's one-line description, which follows its name in the help and the manual page.
constexpr std::string_view kProgramTagline =
    "finds the tie points and camera poses of photos, in formats that COLMAP opens";

// A command line for the help, without the program's name, and what it is for.
struct Example {
  std::string_view purpose;
  std::string_view words;
};

// One subcommand of the program, such as `run` or `export`.
struct Subcommand {
  std::string_view name;
  // The positional arguments as the help shows them, such as "IMAGES DATABASE".
  std::string_view arguments;
  // This is its line in the list of subcommands.
  std::string_view summary;
  // This paragraph opens its own help.
  std::string_view description;
  std::array<Example, 2> examples;
  // The help lists these options first, in this order. Spaces separate their names.
  std::string_view common_options;
  ProgramAction action;
  // The job to run, if `action` is ProgramAction::kJob.
  Command command = {};
  std::size_t min_arguments;
  std::size_t max_arguments;
};

// Returns all the subcommands, in the order of the help.
std::span<const Subcommand> Subcommands();

// Returns `run`, which takes the options of every stage.
const Subcommand& SubcommandRun();

}  // namespace tiepoint::cli
