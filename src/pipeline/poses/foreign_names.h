#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "store/catalog.h"

namespace tiepoint {

// Finds the images that another program's names stand for, as in "./images/0001" for "0001.jpg".
// Besides what a list may have, a name may begin with folders that the image's has not, and have
// another extension or none. Of several names for one image, the closest wins.
//
// Returns the index of each named image's name. `are_equal` tells whether two names come with the
// same data. Throws an Error, which begins with `title`, if two others are equally close to one
// image, or if no name fits any.
std::map<ImageId, std::size_t> MatchForeignNames(
    std::span<const std::string> names,
    const std::function<bool(std::size_t, std::size_t)>& are_equal, const Catalog& catalog,
    const std::filesystem::path& photo_folder, const std::string& title);

}  // namespace tiepoint
