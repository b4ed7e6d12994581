#pragma once

// Decides which of the videos in a folder are clips of the scene.

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "image/photo_folder.h"
#include "video/video.h"

namespace tiepoint {

// Returns the names of the scan's clips, without the short ones of Live Photos. It tells the user
// of those, and needs no ffmpeg.
std::vector<std::string> ClipsOtherThanLivePhotos(const std::filesystem::path& folder,
                                                  const PhotoFolderScan& scan, Progress& progress);

// Returns the names of the scan's photos, without those that lie in `frames_folder` or are frames
// that Tiepoint wrote of one of the `clips`. Both would be taken twice.
std::set<std::string> PhotosOtherThanFrames(const std::filesystem::path& folder,
                                            const PhotoFolderScan& scan,
                                            const std::vector<std::string>& clips,
                                            const std::filesystem::path& frames_folder,
                                            const FrameExtractionContext& context);

}  // namespace tiepoint
