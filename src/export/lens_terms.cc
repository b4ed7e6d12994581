#include "export/lens_terms.h"

#include <algorithm>

#include "geometry/cameras/camera_model.h"

namespace tiepoint::exports {

double NamedCameraParameters::operator[](std::string_view name) const {
  const CameraModelInfo& info = InfoOf(camera_.model);
  const int index = info.IndexOf(name);
  if (index >= 0) return camera_.params.at(index);
  return name == "fx" || name == "fy" ? (*this)["f"] : 0;
}

bool NamedCameraParameters::HasNonZero(std::initializer_list<std::string_view> names) const {
  return std::ranges::any_of(names, [&](std::string_view name) { return (*this)[name] != 0; });
}

bool NamedCameraParameters::IsFisheye() const { return tiepoint::IsFisheye(camera_.model); }

std::string NamedCameraParameters::WhyNotBrownOrFisheyeModel() const {
  const bool has_other_terms =
      camera_.model == CameraModel::kEucm ||
      HasNonZero({"omega", "k", "k5", "k6", "d1", "d2", "d3", "sx1", "sy1", "sx2", "sy2"}) ||
      (IsFisheye() && HasNonZero({"p1", "p2"}));
  return has_other_terms ? "the tool has no lens model with these distortion terms" : "";
}

std::string NamedCameraParameters::WhyNotPinholeModel() const {
  return IsFisheye() || HasNonZero({"omega"}) ? "the tool cannot be told of a fisheye lens" : "";
}

}  // namespace tiepoint::exports
