#pragma once

#include <map>
#include <string>
#include <string_view>

#include "image/exif.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Gathers what is amiss in the tags of the photos that a stage reads, for one warning of each kind.
class TagWarnings {
 public:
  void AddPhoto(const std::string& name, const PhotoMetadata& metadata);
  // Takes note of a photo that gets a spherical camera, which may have been meant for others.
  void AddSphericalPhoto(const std::string& name, PhotoProjection projection, int width,
                         int height);
  void Report(Progress& progress) const;

 private:
  struct Photos {
    std::size_t count = 0;
    std::string first_name;
  };

  void Add(std::string_view warning, const std::string& name);

  std::map<std::string_view, Photos> photos_by_warning_;
};

}  // namespace tiepoint
