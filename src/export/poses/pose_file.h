#pragma once

// Reads camera poses that another program wrote. Errors name the file and the cause.

#include <filesystem>
#include <vector>

#include "export/poses/known_pose.h"

namespace tiepoint {

// Returns the file that ReadPoseFile() takes the poses from.
std::filesystem::path FileOfPosesAt(const std::filesystem::path& path);

// Reads a COLMAP model, text or binary, or a transforms.json. `path` is one of their files, or a
// folder that holds them directly, in `0` or in `sparse/0`.
//
// The names are as the file has them. A camera that lacks its size or its principal point is as
// CameraForPhoto() expects it.
std::vector<KnownPose> ReadPoseFile(const std::filesystem::path& path);

// These read the two formats. `images` is COLMAP's images.txt or images.bin, and the cameras come
// from the file beside it, if there is one.
std::vector<KnownPose> ReadColmapPoses(const std::filesystem::path& images);
std::vector<KnownPose> ReadTransformsJson(const std::filesystem::path& file);

}  // namespace tiepoint
