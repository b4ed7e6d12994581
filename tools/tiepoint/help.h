#pragma once

#include <string>

#include "command_options.h"

namespace tiepoint::cli {

// This follows the options of a subcommand, if a database stores any of them.
constexpr std::string_view kHelpOnStoredOptions =
    "The database stores the options that can change a result. One that you leave out keeps its "
    "stored value, and --reset restores its default.";

// Returns the program's help, which lists the subcommands.
std::string HelpOfProgram();

// Returns a subcommand's help: what it does, two examples, the common options and then the others.
std::string HelpOf(const Subcommand& subcommand);

// Returns a line such as "usage: tiepoint run IMAGES DATABASE [OPTIONS]".
std::string UsageOf(const Subcommand& subcommand);

// Returns an option as the help shows it, such as "--masks PATH" or "--guided, --no-guided".
std::string SynopsisOf(const CommandOption& option);

}  // namespace tiepoint::cli
