#pragma once

// Reads camera poses that another program wrote. Errors name the file and the cause.

#include <filesystem>
#include <vector>

#include "tiepoint/model.h"

namespace tiepoint {

constexpr std::size_t kMaxKnownPoses = 1'000'000;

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

// Gives the quaternion unit length. Throws if the pose or its camera cannot be used.
void NormalizeAndCheck(KnownPose& known);

// Returns a known camera for the size of its photo, or nothing if it has another shape. A camera of
// height 0 fits any shape, and one of width 0 is in the photo's own pixels. A principal point at 0,
// 0 stands for the centre.
std::optional<Camera> CameraForPhoto(Camera known, int width, int height);

}  // namespace tiepoint
