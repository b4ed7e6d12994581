#pragma once

// Text files are UTF-8, or UTF-16 with a byte-order mark, and have any system's line ends.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

namespace tiepoint {

// Receives a line as UTF-8 without its end, and its number from 1.
using LineVisitor = std::function<void(std::string_view line, std::size_t number)>;

// Reads the file a part at a time, and refuses it as soon as it proves to be over `max_bytes`, to
// be no text, or to have a line over 1 MiB. Errors, the visitor's too, name the file and the line.
void ForEachLine(const std::filesystem::path& file, std::uint64_t max_bytes,
                 const LineVisitor& visit);

// Throws an Error with the file, the line and the cause, which is shortened if it echoes much text.
[[noreturn]] void FailAtLine(std::string_view file, std::size_t number, std::string_view cause);

}  // namespace tiepoint
