#pragma once

#include <filesystem>

#include "image/photo.h"

namespace tiepoint::datasets {

// A JPEG if the name ends in ".jpg", and otherwise a PNG. Makes the folder if need be.
void WriteImageFile(const GreyImage& image, const std::filesystem::path& path);

}  // namespace tiepoint::datasets
