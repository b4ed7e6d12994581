#pragma once

// What the exports share that end in COLMAP's own code: its text files, and hloc's.

#include "export/formats/format.h"

namespace tiepoint::exports {

// COLMAP tells a photo's format by its content. Its builds differ in whether they read WebP
// and HEIC. A photo of any other format can only have come into the database through COLMAP.
inline constexpr std::array kColmapPhotos{
    ReadableFormat{FileFormat::Kind::kJpeg}, ReadableFormat{FileFormat::Kind::kPng},
    ReadableFormat{FileFormat::Kind::kTiff}, ReadableFormat{FileFormat::Kind::kPnm},
    ReadableFormat{FileFormat::Kind::kOtherImage}};

// Puts the exported photos, and no others, in OUT/images. Returns the folder to name to the tool.
std::filesystem::path PlaceColmapPhotos(const Source& source, StagedOutput& out);

// COLMAP's importers take one model and one set of parameters for all photos.
struct ImporterCamera {
  std::string model;   // Empty if the importer's own cameras will do.
  std::string params;  // Empty if the focal length is not known.
};

// Returns nothing if that cannot carry the cameras' calibrations.
std::optional<ImporterCamera> ImporterCameraOf(const Source& source);

// Writes OUT/database.db, which has every camera with the features and matches, and returns its
// path.
std::filesystem::path WriteDatabase(const Source& source, StagedOutput& out);

}  // namespace tiepoint::exports
