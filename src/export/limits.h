#pragma once

#include <functional>

#include "export/source.h"

namespace tiepoint::exports {

// Collects what a format cannot hold, so that all of it is reported at once.
class Limits {
 public:
  explicit Limits(const Source& source) : source_(source) {}

  void Refuse(std::string problem) { problems_.push_back(std::move(problem)); }
  void Warn(std::string loss) { losses_.push_back(std::move(loss)); }

  // Each name must stay within a folder that it is appended to.
  void NeedSafeNames();
  void NeedNoSpaces();
  void NeedUtf8Names();
  void NeedPhotos();

  void NeedOneFeatureType();
  void NeedSift();

  // `what` says what `key_of` makes of a name.
  void NeedDistinct(std::string_view what,
                    const std::function<std::string(const std::string&)>& key_of);

  // Refuses each camera for which `why_not` gives a reason.
  void NeedCameras(const std::function<std::string(const Camera&)>& why_not);

  // Throws an ErrorWithLines that lists the problems, or else reports the losses.
  void Enforce(std::string_view format, Progress& progress) const;

 private:
  void RefuseNames(std::string_view cause, const std::function<bool(const std::string&)>& is_bad);

  const Source& source_;
  std::vector<std::string> problems_;
  std::vector<std::string> losses_;
};

}  // namespace tiepoint::exports
