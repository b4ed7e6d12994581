#pragma once

#include <string_view>

namespace tiepoint {

// The name of the RAW format that `file` is in, or nothing if it is an ordinary TIFF.
std::string_view RawFormatInTiff(std::string_view file);

}  // namespace tiepoint
