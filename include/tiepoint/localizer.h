#pragma once

#include <filesystem>
#include <memory>

#include "tiepoint/model.h"
#include "tiepoint/stages.h"

namespace tiepoint {

// Says whether a photo has a pose in a model, and else why not.
enum class LocalizationOutcome : std::uint8_t {
  kLocalized,
  kTooFewFeatures,
  // Too few of its matches with the model's points agree on any pose.
  kTooFewInliers,
  // Two different poses have about the same support, as among look-alikes.
  kAmbiguous,
  // The inliers leave the pose open, as those of one plane do if the focal length is unknown.
  kPoseUndetermined,
};

// Where a photo was taken. All but the outcome is empty unless that is kLocalized.
struct Localization {
  LocalizationOutcome outcome = LocalizationOutcome::kTooFewInliers;
  std::optional<AbsolutePose> pose = {};
  // These are the intrinsics that go with the pose.
  std::optional<Camera> camera = {};
  // This is false if those are the given ones, or those of one of the model's cameras.
  bool is_camera_estimated = false;
  // These two have an element for each inlier: where the photo shows it, and its index in the
  // points of Database::StoredModel().
  std::vector<std::array<float, 2>> inlier_xy = {};
  std::vector<std::uint32_t> inlier_points = {};
};

// Finds the poses of new photos in the largest piece of a database's stored model. It changes
// nothing, and holds no lock once it is made. Calls from several threads take turns.
class TIEPOINT_API Localizer {
 public:
  // Loads the model's points and their descriptors. Throws an Error if the database has no current
  // model. `threads` is the number of CPU threads to use, where 0 means one for each core.
  explicit Localizer(const std::filesystem::path& database, Device device = ChooseDevice(),
                     int threads = 0);
  Localizer(Localizer&&) noexcept;
  Localizer& operator=(Localizer&&) noexcept;
  ~Localizer();

  // A given camera must have the photo's size. It is held as it is, unless its focal length is not
  // known. Without one, the photo gets a camera of the model if that fits, and else an estimated
  // one.
  Localization Localize(const std::filesystem::path& photo,
                        const std::optional<Camera>& camera = {});
  Localization Localize(const ImageView& image, const std::optional<Camera>& camera = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tiepoint
