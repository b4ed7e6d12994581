#pragma once

#include <filesystem>
#include <string_view>

#include "image/photo.h"

namespace tiepoint::datasets {

// Writes the image as a JPEG if the path ends in ".jpg", and otherwise as a PNG. It makes the
// folder if need be. A JPEG file gets the XMP packet, unless that is empty.
void WriteImageFile(const GreyImage& image, const std::filesystem::path& path,
                    std::string_view xmp = {});

}  // namespace tiepoint::datasets
