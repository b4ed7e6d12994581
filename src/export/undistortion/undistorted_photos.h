#pragma once

#include "base/staged_output.h"
#include "export/source.h"
#include "export/undistortion/cube_faces.h"

namespace tiepoint::exports {

// A camera of the model, and the pinhole view that is cut from its photos.
struct CameraWithPinhole {
  Camera camera;
  Camera pinhole;
};

// The files of one pinhole view. Their paths are within the output.
struct PinholeViewFiles {
  // This is a PNG file if its name says so, and a JPEG file otherwise.
  std::filesystem::path photo;
  // This is empty if no mask is wanted. A photo without a mask gets a white one.
  std::filesystem::path mask;
  // This is null unless the photo is spherical.
  const CubeFace* face = nullptr;
};

// The files to make of one photo.
struct UndistortedPhotoFiles {
  const ExportedImage* image;
  const CameraWithPinhole* cameras;
  std::vector<PinholeViewFiles> views = {};
};

// Writes the files on all of the source's threads, with a step of progress for each photo. They
// carry no metadata.
void WriteUndistortedPhotos(const ExportSource& source,
                            std::span<const UndistortedPhotoFiles> photos, StagedOutput& out);

}  // namespace tiepoint::exports
