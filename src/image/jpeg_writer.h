#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace tiepoint {

// Writes row `y` as red, green and blue bytes.
using RowSource = std::function<void(int y, std::uint8_t* rgb)>;

// Returns a colour JPEG file of quality 95. The comment comes straight after the JFIF header.
std::string EncodeJpeg(int width, int height, const RowSource& fill_row, std::string_view comment);

}  // namespace tiepoint
