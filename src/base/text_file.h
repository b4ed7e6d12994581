#pragma once

// Reads text files by lines. A file may be UTF-8, or UTF-16 with a byte-order mark, and its lines
// may end with LF, CRLF or CR.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace tiepoint {

// Receives one line, as UTF-8 and without its line end, and the line's number, which starts at 1.
using LineVisitor = std::function<void(std::string_view line, std::size_t number)>;

// Calls `visit` for each line of the file, which is read in small chunks. Throws as soon as the
// file proves to be larger than `max_bytes`, not to be text, or to have a line that is too long. An
// Error from `visit` gets the file's name and the line's number before its message.
void ForEachLine(const std::filesystem::path& file, std::uint64_t max_bytes,
                 const LineVisitor& visit, std::size_t max_line_mebibytes = 1);

// Returns a whole text file as UTF-8. Errors name the file.
std::string ReadTextFile(const std::filesystem::path& file, std::uint64_t max_bytes);

// Throws an Error that reads "file:number: cause". A very long cause is shortened.
[[noreturn]] void FailAtLine(std::string_view file, std::size_t number, std::string_view cause);

}  // namespace tiepoint
