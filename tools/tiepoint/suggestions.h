#pragma once

// Suggests what a user meant by an unknown command or option. Each function returns the words to
// append to the error, such as "; did you mean --model?", or nothing if it has no suggestion.

#include <string>

#include "commands.h"

namespace tiepoint::cli {

std::string SuggestCommand(std::string_view typed);

// `typed` is the option's name without its dashes. The suggestion is a similar option of this
// subcommand, or the other subcommands that take the option as it is typed.
std::string SuggestOption(std::string_view typed, const Subcommand& subcommand);

}  // namespace tiepoint::cli
