#include "export/limits.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "base/feature_types.h"
#include "base/file.h"
#include "base/multiline_error.h"
#include "base/unicode.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint::exports {

void ExportLimitChecker::RefuseImageNamesIf(std::string_view cause,
                                            const std::function<bool(const std::string&)>& is_bad) {
  for (const ExportedImage& image : source_.images) {
    if (is_bad(image.name)) AddBlockingProblem(fmt::format("\"{}\": {}", image.name, cause));
  }
}

void ExportLimitChecker::RequireOutputIsNoFolder(std::string_view what) {
  const std::filesystem::path& out = source_.request.out;
  if (!out.has_filename() || std::filesystem::is_directory(out))
    AddBlockingProblem(fmt::format("{} is a folder; name the new {}", out.string(), what));
}

void ExportLimitChecker::RequireNamesStayInsideFolder() {
  RefuseImageNamesIf("the name is not a plain path within a folder",
                     [](const std::string& name) { return !IsSafeRelativePath(name); });
}

void ExportLimitChecker::RequireNamesWithoutSpaces() {
  RefuseImageNamesIf("the name holds a space", HasWhitespace);
}

void ExportLimitChecker::RequireUtf8Names() {
  RefuseImageNamesIf("the name is not UTF-8",
                     [](const std::string& name) { return !IsUtf8(name); });
}

void ExportLimitChecker::RequirePhotoFilesExist() {
  if (!std::filesystem::is_directory(source_.photos)) {
    return AddBlockingProblem(fmt::format(
        "the photos are needed, and are not in \"{}\"; give --images", source_.photos.string()));
  }
  for (const ExportedImage& image : source_.images) {
    if (std::filesystem::is_regular_file(source_.PhotoPathOf(image))) continue;
    AddBlockingProblem(
        fmt::format("\"{}\": the photo is not in {}", image.photo, source_.photos.string()));
  }
}

void ExportLimitChecker::RequireDistinctNameKeys(
    std::string_view what, const std::function<std::string(const std::string&)>& key_of) {
  std::map<std::string, std::string_view> first_name_by_key;
  for (const ExportedImage& image : source_.images) {
    const auto [first, is_new] = first_name_by_key.emplace(key_of(image.name), image.name);
    if (!is_new)
      AddBlockingProblem(
          fmt::format(R"("{}" and "{}" have the same {})", first->second, image.name, what));
  }
}

void ExportLimitChecker::RequireSiftOrSurfFeaturesAlone() {
  const auto learned =
      std::ranges::find(source_.images, FeatureType::kLearned, &ExportedImage::feature_type);
  if (learned != source_.images.end()) {
    return AddBlockingProblem(fmt::format(
        "\"{}\" has learned features, and it holds only sift or surf; choose colmap or hloc",
        learned->name));
  }
  const auto other =
      std::ranges::adjacent_find(source_.images, std::not_equal_to(), &ExportedImage::feature_type);
  if (other == source_.images.end()) return;
  AddBlockingProblem(fmt::format(R"("{}" has {} features and "{}" {}, and it holds one type)",
                                 other[0].name, Name(other[0].feature_type), other[1].name,
                                 Name(other[1].feature_type)));
}

void ExportLimitChecker::RequireSiftFeatures() {
  const auto other = std::ranges::find_if(source_.images, [](const ExportedImage& image) {
    return image.feature_type != FeatureType::kSift;
  });
  if (other == source_.images.end()) return;
  AddBlockingProblem(
      fmt::format("\"{}\" has {} features, and it holds only sift; run with --features sift, "
                  "or choose another format",
                  other->name, Name(other->feature_type)));
}

void ExportLimitChecker::RequireSupportedCameras(
    const std::function<std::string(const Camera&)>& problem_of) {
  for (const auto& [id, camera] : source_.cameras) {
    std::string cause = WhyCameraParametersAreInvalid(camera.model, camera.params);
    if (cause.empty() && IsSpherical(camera.model)) cause = kNoSphericalCameras;
    if (cause.empty()) cause = problem_of(camera);
    if (cause.empty()) continue;
    AddBlockingProblem(
        fmt::format("camera {} ({}, of \"{}\"): {}", id, InfoOf(camera.model).name,
                    std::ranges::find(source_.images, id, &ExportedImage::camera)->name, cause));
  }
}

void ExportLimitChecker::ThrowProblemsOrPrintWarnings(std::string_view format,
                                                      Progress& progress) const {
  if (!blocking_problems_.empty()) {
    std::string lines;
    for (const std::string& problem : blocking_problems_)
      lines += "\n  " + EscapedForTerminal(problem);
    throw MultilineError<Error>(
        fmt::format("{}: nothing was exported, because {} cannot take this:",
                    source_.request.database.string(), format),
        lines);
  }
  for (const std::string& loss : data_loss_warnings_) progress.Warning(loss);
}

}  // namespace tiepoint::exports
