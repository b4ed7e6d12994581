#include "base/fail.h"

#include <stdexcept>
#include <string>

#include "base/multiline_error.h"
#include "base/unicode.h"

namespace tiepoint {

void PrefixMessage(std::string_view subject, Error& error) {
  if (dynamic_cast<OptionError*>(&error) != nullptr) return;
  if (dynamic_cast<Interrupted*>(&error) != nullptr) return;
  // A message that is marked as printable will not be escaped again, so its prefix must be now.
  const bool is_printable = dynamic_cast<AlreadyEscapedErrorTag*>(&error) != nullptr;
  const std::string prefix = is_printable ? EscapedForTerminal(subject) : std::string(subject);
  // Assigning to the base class replaces the message and nothing else.
  std::runtime_error& base = error;
  base = std::runtime_error(prefix + ": " + error.what());
}

}  // namespace tiepoint
