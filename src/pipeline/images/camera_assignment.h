#pragma once

#include <map>
#include <set>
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
  // Throws if the camera options fit no photo, or would have no effect.
  void UpdateAll();

 private:
  CameraOptions OptionsFor(const ImageOrigin& origin) const;
  CameraRecord PriorFor(const ImageOrigin& origin) const;
  void Survey(const std::vector<ImageId>& ids);
  void ReviewKeptCameras(const std::vector<ImageId>& kept, bool are_all) const;
  void RenewPrior(CameraId id, const ImageOrigin& first_origin);
  void RemoveUnused();
  void RequireFittingSizes() const;

  Job& job_;
  bool overrides_foreign_;
  std::map<std::string, CameraId> by_identity_;
  // These two are known once all images are. Until then each photo is judged by itself.
  std::optional<std::set<ImageSize>> sizes_with_params_;
  std::map<std::string, std::set<double>> zooms_;  // The key is what else EXIF says of the camera.
};

}  // namespace tiepoint
