#pragma once

#include <string_view>

#include "image/photo.h"

namespace tiepoint {

Photo DecodeJpeg(std::string_view file);
Photo DecodePng(std::string_view file);

}  // namespace tiepoint
