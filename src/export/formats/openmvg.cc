// Exports the matches folder of OpenMVG 2. OpenMVG reads its JSON files with the cereal library,
// which expects the keys in a fixed order.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/unicode.h"
#include "export/conventions.h"
#include "export/formats/format.h"
#include "export/lens_terms.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/cameras/earth.h"

namespace tiepoint::exports {
namespace {

using CerealJson = nlohmann::ordered_json;

// cereal sets this bit in the id of a pointer or a class where that id first occurs.
constexpr std::uint32_t kCerealIdFirstUseFlag = 1U << 31;
// cereal gives this class id to an object that is of the pointer's own class, not a derived one.
constexpr std::uint32_t kCerealBaseClassId = 1U << 30;
// OpenMVG has one focal length, so fx and fy are averaged if they differ by at most this share.
constexpr double kMaxRelativeFxFyDifference = 0.01;
// OpenMVG cannot use GPS priors unless at least this many images have one.
constexpr int kMinImagesWithGpsPrior = 4;

constexpr std::array kOpenMvgPhotoFormats{
    ToolPhotoFormat{FileFormat::Kind::kJpeg, ".jpg .jpeg "},
    ToolPhotoFormat{FileFormat::Kind::kPng, ".png "},
    ToolPhotoFormat{FileFormat::Kind::kTiff, ".tif .tiff "},
    ToolPhotoFormat{FileFormat::Kind::kPnm, ".pnm .pgm .ppm .pbm "}};

bool HasGpsPrior(const ExportedImage& image) { return image.gps && image.gps->altitude_m; }

std::string FileStemOf(const std::string& name) { return std::filesystem::path(name).stem(); }

// Writes polymorphic shared pointers as cereal does. It numbers the pointers and the derived
// classes throughout one file, and names each class only at its first use.
class CerealPointerSerializer {
 public:
  // Returns a map entry whose value points to `data`. `derived_class` is empty for the base class.
  CerealJson MakeMapEntry(std::size_t key, const std::string& derived_class, CerealJson data) {
    CerealJson value{{"polymorphic_id", kCerealBaseClassId}};
    if (!derived_class.empty()) {
      const auto [known, is_new] =
          id_by_class_name_.emplace(derived_class, id_by_class_name_.size() + 1);
      value["polymorphic_id"] = known->second + (is_new ? kCerealIdFirstUseFlag : 0);
      if (is_new) value["polymorphic_name"] = derived_class;
    }
    value["ptr_wrapper"] = {{"id", kCerealIdFirstUseFlag + ++pointer_count_},
                            {"data", std::move(data)}};
    return {{"key", key}, {"value", std::move(value)}};
  }

 private:
  std::map<std::string, std::size_t> id_by_class_name_;
  std::uint32_t pointer_count_ = 0;
};

// Returns the entry of sfm_data.json's "views" for ExportSource::images[index].
CerealJson OpenMvgViewEntry(const ExportSource& source, std::size_t index,
                            CerealPointerSerializer& pointers) {
  const ExportedImage& image = source.images[index];
  const std::filesystem::path name = image.name;
  CerealJson data{{"local_path", name.parent_path().string()},
                  {"filename", name.filename().string()},
                  {"width", source.CameraOf(image).width},
                  {"height", source.CameraOf(image).height},
                  {"id_view", index},
                  {"id_intrinsic", image.camera},
                  {"id_pose", index}};
  if (!image.gps || !image.gps->altitude_m)
    return pointers.MakeMapEntry(index, "", std::move(data));
  data["use_pose_center_prior"] = true;
  data["center_weight"] = {1.0, 1.0, 1.0};
  data["center"] = EarthCentredMetres(*image.gps);
  return pointers.MakeMapEntry(index, "view_priors", std::move(data));
}

// Returns the camera's entry of "intrinsics", in the simplest of OpenMVG's models that holds it.
CerealJson OpenMvgIntrinsicEntry(CameraId id, const Camera& camera,
                                 CerealPointerSerializer& pointers) {
  const NamedCameraParameters lens(camera);
  CerealJson data{
      {"width", camera.width},
      {"height", camera.height},
      {"focal_length", MeanFocal(camera)},
      {"principal_point", {lens["cx"] - kPixelCentreOffsetPx, lens["cy"] - kPixelCentreOffsetPx}}};
  const auto entry_with_distortion = [&](const char* type, const char* key,
                                         std::initializer_list<const char*> terms) {
    for (const char* term : terms) data[key].push_back(lens[term]);
    return pointers.MakeMapEntry(id, type, std::move(data));
  };
  const auto model_has = [&](std::string_view term) {
    return InfoOf(camera.model).IndexOf(term) >= 0;
  };
  if (lens.IsFisheye())
    return entry_with_distortion("fisheye", "fisheye", {"k1", "k2", "k3", "k4"});
  if (model_has("p1"))
    return entry_with_distortion("pinhole_brown_t2", "disto_t2", {"k1", "k2", "k3", "p1", "p2"});
  if (model_has("k2"))
    return entry_with_distortion("pinhole_radial_k3", "disto_k3", {"k1", "k2", "k3"});
  if (model_has("k1")) return entry_with_distortion("pinhole_radial_k1", "disto_k1", {"k1"});
  return entry_with_distortion("pinhole", "", {});
}

// Returns the content of sfm_data.json.
CerealJson OpenMvgSfmDataOf(const ExportSource& source, const std::filesystem::path& photos) {
  CerealJson scene{{"sfm_data_version", "0.3"}, {"root_path", photos.string()}};
  CerealPointerSerializer pointers;
  for (std::size_t index = 0; index < source.images.size(); ++index) {
    scene["views"].push_back(OpenMvgViewEntry(source, index, pointers));
  }
  for (const auto& [id, camera] : source.cameras) {
    scene["intrinsics"].push_back(OpenMvgIntrinsicEntry(id, camera, pointers));
  }
  for (const char* key : {"extrinsics", "structure", "control_points"})
    scene[key] = CerealJson::array();
  return scene;
}

// Returns the content of image_describer.json, which gives the descriptors' type and tells
// OpenMVG's localisation how to find features in new photos.
CerealJson OpenMvgImageDescriberOf(const ExportSource& source) {
  const auto pointer = [](std::uint32_t number, const char* type, CerealJson data) {
    return CerealJson{{"polymorphic_id", kCerealIdFirstUseFlag + number},
                      {"polymorphic_name", type},
                      {"ptr_wrapper", {{"valid", 1}, {"data", std::move(data)}}}};
  };
  const CerealJson no_regions{{"value0", CerealJson::array()}, {"value1", CerealJson::array()}};
  if (source.HasSurfFeatures())
    return {{"regions_type", pointer(1, "AKAZE_Float_Regions", no_regions)}};
  const CerealJson params{{"first_octave", -1},     {"num_octaves", 6},       {"num_scales", 3},
                          {"edge_threshold", 10.0}, {"peak_threshold", 0.02}, {"root_sift", true}};
  return {{"image_describer",
           pointer(1, "SIFT_Image_describer", {{"params", params}, {"bOrientation", true}})},
          {"regions_type", pointer(2, "SIFT_Regions", no_regions)}};
}

void CheckOpenMvgLimits(const ExportSource& source, ExportLimitChecker& limits) {
  if (!IsUtf8(source.photos.native()))
    limits.AddBlockingProblem(
        fmt::format("\"{}\": the photo folder's name is not UTF-8", source.photos.string()));
  limits.RequireSiftOrSurfFeaturesAlone();
  limits.RequireNamesStayInsideFolder();
  limits.RequireUtf8Names();
  limits.RequireDistinctNameKeys("stem", FileStemOf);
  limits.RequireSupportedCameras([&](const Camera& camera) {
    const NamedCameraParameters lens(camera);
    if (std::abs(lens["fx"] / lens["fy"] - 1) > kMaxRelativeFxFyDifference) {
      return std::string("its two focal lengths differ by more than 1%, and the tool has only one");
    }
    if (lens["fx"] != lens["fy"]) {
      limits.Warn(fmt::format("OpenMVG has one focal length, so {} and {} become their mean",
                              lens["fx"], lens["fy"]));
    }
    return lens.WhyNotBrownOrFisheyeModel();
  });
}

ShellCommands WriteOpenMvg(ExportSource& source, StagedOutput& out) {
  std::filesystem::path photos = source.photos;
  const auto is_renamed_or_converted = [](const ExportedImage& image) {
    return image.name != image.photo || image.needs_jpeg_conversion;
  };
  if (std::ranges::any_of(source.images, is_renamed_or_converted)) {
    photos = out / "images";
    if (!IsUtf8(photos.native())) Fail("{}: the folder's name is not UTF-8", photos.string());
    LinkOrConvertPhotos(source, out, [](const std::string& name) { return "images/" + name; });
  }
  out.Write("sfm_data.json", [&](OutputFileWriter& file) {
    file.Print("{}\n", OpenMvgSfmDataOf(source, photos).dump(2));
  });
  out.Write("image_describer.json", [&](OutputFileWriter& file) {
    file.Print("{}\n", OpenMvgImageDescriberOf(source).dump(2));
  });
  for (const ExportedImage& image : source.images)
    WriteOpenMvgRegionFiles(source, image, FileStemOf(image.name), out);
  out.Write("matches.f.txt", [&](OutputFileWriter& file) { PrintInliersOfAllPairs(source, file); });
  return {fmt::format(
      "openMVG_main_SfM --sfm_engine INCREMENTAL --input_file {} --match_dir {} --output_dir {}{}",
      ShellQuoted(out / "sfm_data.json"), ShellQuoted(out.folder()),
      ShellQuoted(out / "reconstruction"),
      std::ranges::count_if(source.images, HasGpsPrior) >= kMinImagesWithGpsPrior ? " -P" : "")};
}

}  // namespace

extern const ExportFormat kOpenMvgExport{.name = "openmvg",
                                         .check = CheckOpenMvgLimits,
                                         .write = WriteOpenMvg,
                                         .photo_formats = kOpenMvgPhotoFormats};

}  // namespace tiepoint::exports
