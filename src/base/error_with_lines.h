#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "base/unicode.h"

namespace tiepoint {

// Marks an exception whose message has line breaks on purpose, and is otherwise fit for a terminal.
struct HasPrintableMessage {};

// `lines` follow the headline as they are, so they must be printable already.
template <class Exception>
struct ErrorWithLines : Exception, HasPrintableMessage {
  ErrorWithLines(std::string_view headline, const std::string& lines)
      : Exception(Printable(headline) + lines) {}
};

// Returns the message of any exception in a form that is fit for a terminal.
inline std::string PrintableMessage(const std::exception& error) {
  const bool is_printable = dynamic_cast<const HasPrintableMessage*>(&error) != nullptr;
  return is_printable ? error.what() : Printable(Shortened(error.what()));
}

}  // namespace tiepoint
