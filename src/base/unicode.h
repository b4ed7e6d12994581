#pragma once

// File names are bytes, which are usually UTF-8. Every function here accepts any bytes.

#include <string>
#include <string_view>

namespace tiepoint {

bool IsUtf8(std::string_view text);

// Returns the text in Unicode's normal form C. macOS writes an accent apart from its letter, where
// a keyboard writes one character.
std::string Composed(std::string_view text);

// Returns the text composed, and with letter case folded away.
std::string CaseFolded(std::string_view text);

// Tells whether Python's str.split() would cut the text.
bool HasWhitespace(std::string_view text);

// Writes control characters, marks that reorder text, and bytes that are not UTF-8 as \xHH, so that
// a name cannot steer a terminal.
std::string Printable(std::string_view text);

}  // namespace tiepoint
