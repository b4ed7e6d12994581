#include "export/limits.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "base/feature_types.h"
#include "base/file.h"
#include "base/text.h"
#include "geometry/camera_model.h"
#include "image/file_format.h"
#include "image/photo.h"

namespace tiepoint::exports {

void RequireSizeOf(const Camera& camera, int width, int height) {
  if (width == camera.width && height == camera.height) return;
  Fail("it is {}x{}, but its camera is {}x{}", width, height, camera.width, camera.height);
}

void Limits::RefuseNames(std::string_view cause,
                         const std::function<bool(const std::string&)>& is_bad) {
  for (const Image& image : source_.images) {
    if (is_bad(image.name)) Refuse(fmt::format("\"{}\": {}", image.name, cause));
  }
}

void Limits::NeedSafeNames() {
  RefuseNames("the name is not a plain path within a folder",
              [](const std::string& name) { return !IsPathWithin(name); });
}

void Limits::NeedNoSpaces() {
  RefuseNames("the name holds a space", [](const std::string& name) {
    return name.find_first_of(" \t\n\r\v\f") != std::string::npos;
  });
}

void Limits::NeedUtf8Names() {
  RefuseNames("the name is not UTF-8", [](const std::string& name) { return !IsUtf8(name); });
}

void Limits::NeedPhotos() {
  if (!std::filesystem::is_directory(source_.photos)) {
    return Refuse(fmt::format("the photos are needed, and are not in \"{}\"; give --images",
                              source_.photos.string()));
  }
  RefuseNames(fmt::format("the photo is not in {}", source_.photos.string()),
              [&](const std::string& name) {
                return !std::filesystem::is_regular_file(source_.photos / name);
              });
}

void Limits::NeedPhotosToFit() {
  for (const Image& image : source_.images) {
    const std::filesystem::path photo = source_.PhotoOf(image);
    if (!IsPathWithin(image.name) || !std::filesystem::is_regular_file(photo)) continue;
    try {
      const std::string bytes = ReadFile(photo);
      // Another program may read a format that Tiepoint does not.
      if (HashOf(bytes) == image.fitting_photo ||
          FormatOf(bytes).kind == FileFormat::Kind::kOtherImage) {
        continue;
      }
      const GreyImage pixels = DecodePhoto(bytes).pixels;
      RequireSizeOf(source_.CameraOf(image), pixels.width(), pixels.height());
    } catch (const Error& error) {
      Refuse(fmt::format("{}: {}", photo.string(), error.what()));
    }
  }
}

void Limits::NeedDistinct(std::string_view what,
                          const std::function<std::string(const std::string&)>& key_of) {
  std::map<std::string, std::string_view> first_with;
  for (const Image& image : source_.images) {
    const auto [first, is_new] = first_with.emplace(key_of(image.name), image.name);
    if (!is_new)
      Refuse(fmt::format(R"("{}" and "{}" have the same {})", first->second, image.name, what));
  }
}

void Limits::NeedOneFeatureType() {
  const auto other =
      std::ranges::adjacent_find(source_.images, std::not_equal_to(), &Image::feature_type);
  if (other == source_.images.end()) return;
  Refuse(fmt::format(R"("{}" has {} features and "{}" {}, and it holds one type)", other[0].name,
                     Name(other[0].feature_type), other[1].name, Name(other[1].feature_type)));
}

void Limits::NeedSift() {
  const auto other = std::ranges::find_if(
      source_.images, [](const Image& image) { return image.feature_type != FeatureType::kSift; });
  if (other == source_.images.end()) return;
  Refuse(
      fmt::format("\"{}\" has {} features, and it holds only sift; run with --features sift, "
                  "or choose another format",
                  other->name, Name(other->feature_type)));
}

void Limits::NeedCameras(const std::function<std::string(const Camera&)>& why_not) {
  for (const auto& [id, camera] : source_.cameras) {
    std::string cause = ParameterProblem(camera.model, camera.params);
    if (cause.empty()) cause = why_not(camera);
    if (cause.empty()) continue;
    Refuse(fmt::format("camera {} ({}, of \"{}\"): {}", id, InfoOf(camera.model).name,
                       std::ranges::find(source_.images, id, &Image::camera)->name, cause));
  }
}

void Limits::Enforce(std::string_view format, Progress& progress) const {
  if (!problems_.empty()) {
    Fail("{}: nothing was exported, because {} cannot take this:\n  {}",
         source_.request.database.string(), format, fmt::join(problems_, "\n  "));
  }
  for (const std::string& loss : losses_) progress.Warning(loss);
}

}  // namespace tiepoint::exports
