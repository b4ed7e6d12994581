// Exports features and matches for AliceVision and Meshroom. Their files are keyed by the view ids
// in the .sfm file that AliceVision's CameraInit writes. AliceVision takes its cameras from that
// file too, so they must agree with any intrinsics that the user gave Tiepoint.

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "export/conventions.h"
#include "export/formats/format.h"
#include "export/lens_terms.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint::exports {
namespace {

constexpr std::array kAliceVisionOptions{
    ExportFormatOption{"sfm", "FILE", "the file of views that CameraInit wrote"}};

constexpr std::uint64_t kMaxSfmFileBytes = kGibibyte;
// A view's focal length may differ from a given one by this share.
constexpr double kMaxRelativeDifferenceFromGivenFocal = 0.03;

// The part of a camera in the .sfm file that is compared with Tiepoint's camera.
struct AliceVisionIntrinsic {
  std::optional<double> focal_px;
  bool is_fisheye;
};

// A photo's entry in the .sfm file.
struct AliceVisionView {
  std::uint32_t id;
  std::string path;
  std::uint32_t width;
  std::uint32_t height;
  std::optional<AliceVisionIntrinsic> intrinsic = {};
};

// Returns the view's integer under `key`, or throws. AliceVision writes numbers as JSON strings.
std::uint32_t JsonIntegerAt(const nlohmann::json& view, const char* key) {
  const nlohmann::json& value = view.at(key);
  const auto number =
      ParseNumber<std::uint32_t>(value.is_string() ? value.get<std::string>() : value.dump());
  if (!number) Fail("a view's {} is {}", key, value.dump());
  return *number;
}

// Returns the number under `key`, or nothing if it is missing or is not a number.
std::optional<double> JsonNumberAt(const nlohmann::json& object, const char* key) {
  const auto value = object.find(key);
  if (value == object.end()) return std::nullopt;
  return ParseNumber<double>(value->is_string() ? value->get<std::string>() : value->dump());
}

// Parses an entry of the .sfm file's "intrinsics". The focal length is in pixels in older files,
// and in millimetres in newer ones.
AliceVisionIntrinsic ParseAliceVisionIntrinsic(const nlohmann::json& entry) {
  const std::string type = entry.value("type", "") + entry.value("distortionType", "");
  AliceVisionIntrinsic intrinsic{
      JsonNumberAt(entry, "pxFocalLength"),
      type.find("fisheye") != type.npos || type.find("equidistant") != type.npos};
  const std::optional<double> focal_mm = JsonNumberAt(entry, "focalLength");
  const std::optional<double> sensor_mm = JsonNumberAt(entry, "sensorWidth");
  const double side =
      std::max(JsonNumberAt(entry, "width").value_or(0), JsonNumberAt(entry, "height").value_or(0));
  if (focal_mm && sensor_mm) intrinsic.focal_px = *focal_mm / *sensor_mm * side;
  return intrinsic;
}

// Returns what the image's camera has and the .sfm file's intrinsic contradicts, such as "a fisheye
// lens". Returns an empty string if the two agree.
std::string DescribeIntrinsicMismatch(const ExportSource& source, const ExportedImage& image,
                                      const AliceVisionIntrinsic& intrinsic) {
  const Camera& camera = source.CameraOf(image);
  if (!IsSupportedCameraModel(camera.model)) return {};
  if (NamedCameraParameters(camera).IsFisheye() && !intrinsic.is_fisheye) return "a fisheye lens";
  const double focal = MeanFocal(camera);
  if (!source.HasUserGivenIntrinsics(image.camera) || !intrinsic.focal_px ||
      std::abs(*intrinsic.focal_px / focal - 1) <= kMaxRelativeDifferenceFromGivenFocal) {
    return {};
  }
  return fmt::format("a focal length of {:.0f} px", focal);
}

std::vector<AliceVisionView> ReadAliceVisionViews(const std::filesystem::path& sfm) {
  try {
    const InputFile size_check(sfm, kMaxSfmFileBytes);
    // Parsing from a stream stops at the first error, so a large file of another kind is not read.
    const nlohmann::json scene = nlohmann::json::parse(std::ifstream(sfm));
    std::map<nlohmann::json, AliceVisionIntrinsic> intrinsics;
    for (const nlohmann::json& entry : scene.value("intrinsics", nlohmann::json::array()))
      intrinsics.emplace(entry.at("intrinsicId"), ParseAliceVisionIntrinsic(entry));
    std::vector<AliceVisionView> views;
    std::set<std::uint32_t> ids;
    for (const nlohmann::json& view : scene.at("views")) {
      AliceVisionView& added = views.emplace_back(
          AliceVisionView{JsonIntegerAt(view, "viewId"), view.at("path"),
                          JsonIntegerAt(view, "width"), JsonIntegerAt(view, "height")});
      std::ranges::replace(added.path, '\\', '/');
      const auto intrinsic = intrinsics.find(view.value("intrinsicId", nlohmann::json()));
      if (intrinsic != intrinsics.end()) added.intrinsic = intrinsic->second;
      if (!ids.insert(added.id).second) Fail("two views have the id {}", added.id);
    }
    return views;
  } catch (const std::exception& error) {
    Fail("{}: cannot read it as an .sfm file in JSON: {}", sfm.string(),
         ShortenedForMessage(error.what()));
  }
}

// Assigns each view of the .sfm file to the image whose name is the longest suffix of its path.
struct ViewToImageAssignment {
  explicit ViewToImageAssignment(const ExportSource& source)
      : views_by_image(source.images.size()) {
    std::map<std::string, std::size_t, std::less<>> index_by_name;
    for (const ExportedImage& image : source.images)
      index_by_name.emplace(ToNfc(image.name), &image - source.images.data());
    for (const AliceVisionView& view :
         ReadAliceVisionViews(source.request.format_options.at("sfm"))) {
      const std::string path = ToNfc(view.path);
      std::string_view suffix = path;
      while (!index_by_name.contains(suffix) && suffix.find('/') != std::string_view::npos) {
        suffix.remove_prefix(suffix.find('/') + 1);
      }
      if (const auto found = index_by_name.find(suffix); found != index_by_name.end()) {
        views_by_image[found->second].push_back(view);
      } else {
        views_without_image.push_back(view);
      }
    }
  }

  // These are the views of each of ExportSource::images. An export needs exactly one for each.
  std::vector<std::vector<AliceVisionView>> views_by_image;
  // These views belong to no exported image.
  std::vector<AliceVisionView> views_without_image;
};

void CheckAliceVisionLimits(const ExportSource& source, ExportLimitChecker& limits) {
  limits.RequireSiftOrSurfFeaturesAlone();
  for (const auto& [id, camera] : source.cameras) {
    if (IsSpherical(camera.model))
      limits.AddBlockingProblem(fmt::format("camera {}: {}", id, kNoSphericalCameras));
  }
  const ViewToImageAssignment views(source);
  std::set<CameraId> contradicted;
  for (std::size_t i = 0; i < source.images.size(); ++i) {
    const ExportedImage& image = source.images[i];
    const Camera& camera = source.CameraOf(image);
    if (views.views_by_image[i].size() != 1) {
      limits.AddBlockingProblem(fmt::format("\"{}\": the .sfm file has {} views of it", image.name,
                                            views.views_by_image[i].size()));
      continue;
    }
    const AliceVisionView& view = views.views_by_image[i][0];
    if (std::cmp_not_equal(view.width, camera.width) ||
        std::cmp_not_equal(view.height, camera.height)) {
      limits.AddBlockingProblem(fmt::format("\"{}\": it is {}x{}, but its view is {}x{}",
                                            image.name, camera.width, camera.height, view.width,
                                            view.height));
      continue;
    }
    if (!view.intrinsic) continue;
    const std::string lack = DescribeIntrinsicMismatch(source, image, *view.intrinsic);
    // Each camera is reported once, however many images share it.
    if (!lack.empty() && contradicted.insert(image.camera).second) {
      limits.AddBlockingProblem(fmt::format(
          "\"{}\": its camera has {}; give CameraInit's intrinsic the same", image.name, lack));
    }
  }
  for (const AliceVisionView& view : views.views_without_image) {
    limits.Warn(fmt::format("{} is not in the database, and gets no features", view.path));
  }
}

ShellCommands WriteAliceVision(ExportSource& source, StagedOutput& out) {
  const ViewToImageAssignment views(source);
  const char* type =
      source.HasSurfFeatures() ? "akaze" : "sift";  // AKAZE has 64 floats, like SURF.
  const auto id_of = [&](std::size_t index) { return views.views_by_image[index].at(0).id; };
  for (std::size_t i = 0; i < source.images.size(); ++i) {
    WriteOpenMvgRegionFiles(source, source.images[i], fmt::format("features/{}.{}", id_of(i), type),
                            out);
  }
  // AliceVision fails on a view without feature files, so the unassigned views get empty ones.
  for (const AliceVisionView& view : views.views_without_image) {
    out.Write(fmt::format("features/{}.{}.feat", view.id, type), [](OutputFileWriter&) {});
    out.Write(fmt::format("features/{}.{}.desc", view.id, type),
              [](OutputFileWriter& file) { file.Write(std::array<std::uint64_t, 1>{0}); });
  }
  out.Write("matches/0.matches.txt", [&](OutputFileWriter& file) {
    for (const ExportedPair pair : source.pairs) {
      const ExportedPair ordered =
          id_of(pair.first) < id_of(pair.second) ? pair : ExportedPair{pair.second, pair.first};
      const Matches inliers = source.InliersOf(ordered);
      file.Print("{} {}\n1\n{} {}\n", id_of(ordered.first), id_of(ordered.second), type,
                 inliers.size());
      PrintMatches(inliers, file);
    }
  });
  return {
      fmt::format("aliceVision_incrementalSfM --input {} --featuresFolders {} --matchesFolders {} "
                  "--describerTypes {} --output {}",
                  ShellQuoted(std::filesystem::absolute(source.request.format_options.at("sfm"))),
                  ShellQuoted(out / "features"), ShellQuoted(out / "matches"), type,
                  ShellQuoted(out / "sfm.abc"))};
}

// Implements ExportFormat::is_file_read_by_target_tool. AliceVision merges all the match files that
// it finds.
bool IsReadByAliceVision(const std::filesystem::path& name) {
  return *name.begin() == "matches" && name.native().ends_with("matches.txt");
}

}  // namespace

extern const ExportFormat kAliceVisionExport{.name = "alicevision",
                                             .check = CheckAliceVisionLimits,
                                             .write = WriteAliceVision,
                                             .options = kAliceVisionOptions,
                                             .needs_photos = false,
                                             .is_file_read_by_target_tool = IsReadByAliceVision};

}  // namespace tiepoint::exports
