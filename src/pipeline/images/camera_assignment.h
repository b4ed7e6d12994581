#pragma once

#include <map>
#include <string>

#include "pipeline/job/job.h"

namespace tiepoint {

// Gives images their cameras under the job's camera options.
class CameraAssignment {
 public:
  explicit CameraAssignment(Job& job);

  // Whether the image stays with a camera that another program made, changed or chose for it, now
  // that its photo is as `origin` says.
  bool Keeps(const ImageRecord& image, const ImageOrigin& origin) const;

  // Lets new photos join the cameras that another program made for photos like them.
  void OfferForeignCameras(
      const std::function<std::optional<ImageOrigin>(const std::string&)>& read_photo);

  // Adds the camera if it is new, to be stored with the next task that is posted.
  CameraId CameraFor(const std::string& name, const ImageOrigin& origin);

  // Moves the images that other options gave other cameras, and removes cameras left without any.
  void UpdateAll();

 private:
  void RenewPrior(CameraId id, const ImageOrigin& first_origin);
  void RemoveUnused();
  void WarnOfMixedSizes() const;
  void WarnOfMisfits() const;
  void WarnOfUnlikelyParams() const;

  Job& job_;
  bool overrides_foreign_;
  std::map<std::string, CameraId> by_identity_;
};

}  // namespace tiepoint
