#pragma once

#include <cstdint>
#include <string_view>

namespace tiepoint {

// Whether a file that starts with PNM's magic number has a header and room for the pixels that it
// promises. A list of points can start with "P1" too.
bool IsPlausiblePnm(std::string_view start, std::int64_t file_bytes);

}  // namespace tiepoint
