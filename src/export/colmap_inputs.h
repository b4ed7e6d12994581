#pragma once

// Prepares the photos, cameras and database that COLMAP gets from the formats colmap, colmap-text
// and hloc.

#include "database/native_copy.h"
#include "export/formats/format.h"

namespace tiepoint::exports {

// These are the photo formats that COLMAP reads, whatever the file's extension. WebP and HEIC are
// left out because only some builds read them. kOtherImage is included because a photo that
// Tiepoint cannot decode can only have entered the database through COLMAP.
inline constexpr std::array kColmapPhotoFormats{
    ToolPhotoFormat{FileFormat::Kind::kJpeg}, ToolPhotoFormat{FileFormat::Kind::kPng},
    ToolPhotoFormat{FileFormat::Kind::kTiff}, ToolPhotoFormat{FileFormat::Kind::kPnm},
    ToolPhotoFormat{FileFormat::Kind::kOtherImage}};

// Tells whether the COLMAP that has this layout knows the camera model.
bool ColmapKnowsModel(ColmapLayout layout, CameraModel model);

// Links or converts the exported photos, and no others, into OUT/images. Returns the folder to pass
// to the tool: that one, or the stored photo folder if the photos are not on this machine.
std::filesystem::path LinkOrConvertPhotosForColmap(const ExportSource& source, StagedOutput& out);

// The camera to pass to COLMAP's importers, which take one model and one set of parameters for all
// photos.
struct ColmapImporterCamera {
  // This is the model's name, or empty if the importer should make its own cameras from EXIF.
  std::string model;
  // These are the parameters with commas between them, or empty if the focal length is unknown.
  std::string params;
};

// Returns the one importer camera that stands for all of the source's cameras. Returns nothing if
// they differ and the importer could not recover their intrinsics from EXIF.
std::optional<ColmapImporterCamera> ColmapImporterCameraOf(const ExportSource& source);

// Writes OUT/database.db, a COLMAP database with all cameras, features and matches, and returns its
// path. It is the fall-back for what COLMAP's importers cannot be told.
std::filesystem::path WriteColmapDatabaseCopy(const ExportSource& source, StagedOutput& out);

}  // namespace tiepoint::exports
