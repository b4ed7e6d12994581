#include "tiepoint/localizer.h"

#include <mutex>

#include "pipeline/localize/photo_localizer.h"
#include "resources.h"

namespace tiepoint {

struct Localizer::State {
  PhotoLocalizer localizer;
  std::mutex mutex = {};
};

Localizer::Localizer(const std::filesystem::path& database, Device device, int threads)
    : state_(new State{{database, OpenRequestedDevice(device), ResolveThreadCount(threads)}}) {}
Localizer::Localizer(Localizer&&) noexcept = default;
Localizer& Localizer::operator=(Localizer&&) noexcept = default;
Localizer::~Localizer() = default;

Localization Localizer::Localize(const std::filesystem::path& photo,
                                 const std::optional<Camera>& camera) {
  return WithErrorSubject(photo.string(), [&] {
    const Photo decoded = DecodePhoto(ImageFile(photo).ReadAll());
    const std::lock_guard lock(state_->mutex);
    return state_->localizer.Localize(decoded, camera);
  });
}

Localization Localizer::Localize(const ImageView& image, const std::optional<Camera>& camera) {
  const std::lock_guard lock(state_->mutex);
  return WithErrorSubject("the image", [&] { return state_->localizer.Localize(image, camera); });
}

}  // namespace tiepoint
