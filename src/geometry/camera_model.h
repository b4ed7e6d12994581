#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tiepoint/camera.h"

namespace tiepoint {

// How the angle from the optical axis becomes a radius, before any polynomial distortion.
enum class Projection : std::uint8_t { kPerspective, kEquidistant, kFieldOfView };

struct CameraModelInfo {
  CameraModel model;
  std::string_view name;        // COLMAP's.
  std::string_view parameters;  // Their names, in order, with commas.
  Projection projection;

  int ParameterCount() const;
  int IndexOf(std::string_view parameter) const;  // -1 if the model has none of that name.
};

std::span<const CameraModelInfo> CameraModels();

// Throws if Tiepoint does not handle the model.
const CameraModelInfo& InfoOf(CameraModel model);

// A camera with no distortion and its principal point in the middle.
Camera IdealCamera(CameraModel model, int width, int height, double focal_px);

// What COLMAP assumes when nothing is known.
double GuessedFocal(int width, int height);

double MeanFocal(const Camera& camera);

// What is wrong with the parameters, or nothing.
std::string ParameterProblem(CameraModel model, std::span<const double> params);

}  // namespace tiepoint
