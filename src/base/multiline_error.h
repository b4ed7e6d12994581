#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "base/unicode.h"

namespace tiepoint {

// Marks an exception whose message is safe to print as it is, so that PrintableMessage() does not
// escape its line breaks.
struct AlreadyEscapedErrorTag {};

// An exception whose message has several lines. Control characters in `headline` are escaped, but
// `lines` is appended as it is, so the caller must have passed any names in it through
// EscapedForTerminal().
template <class Exception>
struct MultilineError : Exception, AlreadyEscapedErrorTag {
  MultilineError(std::string_view headline, const std::string& lines)
      : Exception(EscapedForTerminal(headline) + lines) {}
};

// Returns the message of any exception, shortened and escaped so that it is safe to print.
inline std::string PrintableMessage(const std::exception& error) {
  const bool is_printable = dynamic_cast<const AlreadyEscapedErrorTag*>(&error) != nullptr;
  return is_printable ? error.what() : EscapedForTerminal(ShortenedForMessage(error.what()));
}

}  // namespace tiepoint
