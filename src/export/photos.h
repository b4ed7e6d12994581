#pragma once

// Gives a tool exactly the exported photos, each in a format that it reads.

#include <span>

#include "base/staged_output.h"
#include "export/limits.h"
#include "image/file_format.h"

namespace tiepoint::exports {

struct ReadableFormat {
  FileFormat::Kind kind;
  // The tool takes only files with one of these extensions, or with any if there are none. They are
  // in lower case, with a blank after each.
  std::string_view extensions = {};
};

// Lists the formats that a tool reads, JPEG first. It is empty if the tool gets no photos.
using PhotoSupport = std::span<const ReadableFormat>;

// Marks the images that need converting, and adds an extension to the names that the tool would not
// take. Refuses a photo that neither the tool nor Tiepoint reads.
void PlanPhotos(Source& source, PhotoSupport support, Limits& limits);

// Links or converts each photo, under the name that `file_of` makes of its image's name.
void PlacePhotos(const Source& source, StagedOutput& out,
                 const std::function<std::string(const std::string&)>& file_of);

}  // namespace tiepoint::exports
