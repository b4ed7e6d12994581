#pragma once

#include <map>
#include <string>

#include "pipeline/job.h"

namespace tiepoint {

// Gives images their cameras under the job's camera options.
class CameraAssignment {
 public:
  explicit CameraAssignment(Job& job);

  // Adds and stores the camera if it is new.
  CameraId CameraFor(const std::string& name, const ImageOrigin& origin);

  // Moves the images that other options gave other cameras, and removes cameras left without any.
  void UpdateAll();

 private:
  void WarnOfMixedSizes() const;

  Job& job_;
  std::map<std::string, CameraId> by_identity_;
};

}  // namespace tiepoint
