#pragma once

#include <string>
#include <string_view>

#include "tiepoint/camera.h"

namespace tiepoint::exports {

// A camera's parameters by their names in camera_model.cc, and 0 for those that its model lacks.
class LensTerms {
 public:
  explicit LensTerms(const Camera& camera) : camera_(camera) {}

  double operator[](std::string_view name) const;
  bool Has(std::initializer_list<std::string_view> names) const;  // Whether any is not 0.
  bool IsFisheye() const;

  // Why neither Brown's model nor OpenCV's fisheye can stand for it, or nothing.
  std::string BeyondCommonModels() const;

  // The same for a tool that fits its own radial distortion to a pinhole.
  std::string BeyondPlainLenses() const;

 private:
  const Camera& camera_;
};

}  // namespace tiepoint::exports
