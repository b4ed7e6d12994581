// Exports an OpenSfM dataset. SIFT descriptors are encoded as those of its default feature type,
// HAHOG, so that the dataset needs no configuration file.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "export/conventions.h"
#include "export/descriptors.h"
#include "export/formats/format.h"
#include "export/lens_terms.h"
#include "export/python_files.h"
#include "image/photo.h"

namespace tiepoint::exports {
namespace {

using OrderedJson = nlohmann::ordered_json;

// HAHOG stores the square roots of a unit SIFT descriptor as bytes, multiplied by this factor.
constexpr float kHahogQuantisationScale = 362;
// OpenSfM wants a SURF keypoint's size as OpenCV gives it: the side of the box filter, which is 9
// pixels for a sigma of 1.2.
constexpr float kOpenCvSurfSizePerSigma = 9 / 1.2f;
constexpr std::array<std::int64_t, 1> kOpenSfmFeatureFileVersion{3};

// OpenSfM silently ignores photos with any other extension.
constexpr std::array kOpenSfmPhotoFormats{ToolPhotoFormat{FileFormat::Kind::kJpeg, ".jpg .jpeg "},
                                          ToolPhotoFormat{FileFormat::Kind::kPng, ".png "},
                                          ToolPhotoFormat{FileFormat::Kind::kTiff, ".tif .tiff "},
                                          ToolPhotoFormat{FileFormat::Kind::kPnm, ".pnm .pgm "}};

// Returns an image's name without its folders, because OpenSfM keeps all images in one.
std::string NameWithoutFolders(const std::string& name) {
  return std::filesystem::path(name).filename();
}

std::string OpenSfmCameraName(CameraId id) { return fmt::format("tiepoint {}", id); }

void CheckOpenSfmLimits(const ExportSource& /*source*/, ExportLimitChecker& limits) {
  limits.RequireSiftOrSurfFeaturesAlone();
  limits.RequireNamesStayInsideFolder();
  limits.RequireUtf8Names();
  limits.RequirePhotoFilesExist();
  limits.RequireDistinctNameKeys("file name", NameWithoutFolders);
  limits.RequireSupportedCameras([](const Camera& camera) {
    return NamedCameraParameters(camera).WhyNotBrownOrFisheyeModel();
  });
}

// Returns the camera in OpenSfM's JSON. Lengths are in units of the image's long side, and the
// principal point is measured from the image's centre.
OrderedJson OpenSfmCameraOf(const Camera& camera) {
  const NamedCameraParameters lens(camera);
  const double side = std::max(camera.width, camera.height);
  const double c_x = (lens["cx"] - camera.width / 2.0) / side;
  const double c_y = (lens["cy"] - camera.height / 2.0) / side;
  OrderedJson model{
      {"width", camera.width}, {"height", camera.height}, {"k1", lens["k1"]}, {"k2", lens["k2"]}};
  if (lens["fx"] == lens["fy"] && c_x == 0 && c_y == 0 &&
      !lens.HasNonZero({"k3", "k4", "p1", "p2"})) {
    model.update({{"projection_type", lens.IsFisheye() ? "fisheye" : "perspective"},
                  {"focal", lens["fx"] / side}});
    return model;
  }
  model.update({{"focal_x", lens["fx"] / side},
                {"focal_y", lens["fy"] / side},
                {"c_x", c_x},
                {"c_y", c_y},
                {"k3", lens["k3"]}});
  model.update(
      lens.IsFisheye()
          ? OrderedJson{{"projection_type", "fisheye_opencv"}, {"k4", lens["k4"]}}
          : OrderedJson{{"projection_type", "brown"}, {"p1", lens["p1"]}, {"p2", lens["p2"]}});
  return model;
}

// Returns the photo's colour at each keypoint, which OpenSfM's feature files must hold.
std::vector<Colour> ColoursAtKeypoints(const std::filesystem::path& photo,
                                       std::span<const Keypoint> keypoints) {
  try {
    const ColourImage pixels = DecodeColours(ImageFile(photo).ReadAll());
    std::vector<Colour> colours(keypoints.size());
    std::ranges::transform(keypoints, colours.begin(),
                           [&](const Keypoint& point) { return pixels.At(point.x, point.y); });
    return colours;
  } catch (const Error& error) {
    Fail("{}: {}", photo.string(), error.what());
  }
}

// Converts stored SIFT descriptors to HAHOG's element order and scale.
std::vector<SiftDescriptor> AsOpenSfmHahogDescriptors(const ExportSource& source,
                                                      std::span<const SiftDescriptor> stored) {
  std::vector<SiftDescriptor> descriptors(stored.begin(), stored.end());
  for (SiftDescriptor& descriptor : descriptors) {
    FloatSiftDescriptor values = InVlFeatOrder(AsL2NormalisedSift(source, descriptor));
    for (float& value : values) value = std::sqrt(value);
    descriptor = QuantiseSiftDescriptor(values, kHahogQuantisationScale);
  }
  return descriptors;
}

void WriteOpenSfmFeatures(ExportSource& source, const ExportedImage& image, StagedOutput& out) {
  const Features features = source.FeaturesOf(image);
  const Camera& camera = source.CameraOf(image);
  const auto side = static_cast<float>(std::max(camera.width, camera.height));
  const std::size_t count = features.keypoints.size();
  std::vector<std::array<float, 4>> points(count);
  const bool surf = source.HasSurfFeatures();
  for (std::size_t i = 0; i < count; ++i) {
    const Keypoint& point = features.keypoints[i];
    points[i] = {(point.x - camera.width / 2.0f) / side, (point.y - camera.height / 2.0f) / side,
                 point.scale * (surf ? kOpenCvSurfSizePerSigma : 1) / side,
                 WrapAngleToZeroTwoPi(point.angle) * kDegreesPerRadian};
  }
  const std::vector<Colour> colours =
      ColoursAtKeypoints(source.PhotoPathOf(image), features.keypoints);
  const auto rows_of = [&](int columns) { return fmt::format("({}, {})", count, columns); };
  const auto floats =
      surf ? UnitLengthSurfDescriptorsOf(features) : std::vector<FloatSurfDescriptor>();
  const auto bytes = surf ? std::vector<SiftDescriptor>()
                          : AsOpenSfmHahogDescriptors(source, SiftDescriptorsOf(features));
  const NumpyArray descriptors =
      surf ? NumpyArray{"descriptors", "<f4", rows_of(kSurfSize), AsBlob(floats)}
           : NumpyArray{"descriptors", "|u1", rows_of(kSiftSize), AsBlob(bytes)};
  WriteNpz(out.ReserveStagingPath("features/" + NameWithoutFolders(image.name) + ".features.npz"),
           std::vector<NumpyArray>{
               {"points", "<f4", rows_of(4), AsBlob(points)},
               descriptors,
               {"colors", "|u1", rows_of(3), AsBlob(colours)},
               {"segmentations", "<f8", "(0,)", {}},
               {"instances", "<f8", "(0,)", {}},
               {"segmentation_labels", "<f8", "(0,)", {}},
               {"OPENSFM_FEATURES_VERSION", "<i8", "()", AsBlob(kOpenSfmFeatureFileVersion)}});
}

// Writes the two files that overrule what OpenSfM reads from EXIF. They hold the known cameras, and
// the GPS fixes of converted photos, which have no EXIF.
void WriteOpenSfmExifOverrides(const ExportSource& source, StagedOutput& out) {
  OrderedJson cameras = OrderedJson::object();
  nlohmann::json exif = nlohmann::json::object();
  for (const ExportedImage& image : source.images) {
    const Camera& camera = source.CameraOf(image);
    // A guessed focal length is left out, because OpenSfM's table of sensors may know the true one.
    if (camera.focal_known || source.HasIntrinsicsBeyondExif(image.camera)) {
      cameras[OpenSfmCameraName(image.camera)] = OpenSfmCameraOf(camera);
      exif[NameWithoutFolders(image.name)]["camera"] = OpenSfmCameraName(image.camera);
    }
    if (!image.needs_jpeg_conversion || !image.gps) continue;
    nlohmann::json& gps = exif[NameWithoutFolders(image.name)]["gps"];
    gps = {{"latitude", image.gps->latitude_degrees}, {"longitude", image.gps->longitude_degrees}};
    if (image.gps->altitude_m) gps["altitude"] = *image.gps->altitude_m;
  }
  out.Write("camera_models_overrides.json",
            [&](OutputFileWriter& file) { file.Print("{}\n", cameras.dump(2)); });
  out.Write("exif_overrides.json",
            [&](OutputFileWriter& file) { file.Print("{}\n", exif.dump(2)); });
}

ShellCommands WriteOpenSfm(ExportSource& source, StagedOutput& out) {
  WriteOpenSfmExifOverrides(source, out);
  LinkOrConvertPhotos(source, out,
                      [](const std::string& name) { return "images/" + NameWithoutFolders(name); });
  auto pair = source.pairs.begin();
  for (std::size_t index = 0; index < source.images.size(); ++index) {
    const ExportedImage& image = source.images[index];
    WriteOpenSfmFeatures(source, image, out);
    std::vector<std::pair<std::string, Matches>> matches;
    for (; pair != source.pairs.end() && pair->first == index; ++pair) {
      matches.emplace_back(NameWithoutFolders(source.images[pair->second].name),
                           source.InliersOf(*pair));
    }
    WritePickledMatches(
        out.ReserveStagingPath("matches/" + NameWithoutFolders(image.name) + "_matches.pkl.gz"),
        matches);
  }
  const std::string dataset = ShellQuoted(out.folder());
  return {"opensfm extract_metadata " + dataset, "opensfm create_tracks " + dataset,
          "opensfm reconstruct " + dataset};
}

bool IsReadByOpenSfm(const std::filesystem::path& name) {
  const std::filesystem::path folder = *name.begin();
  return folder == "images" || (folder == "features" && name.extension() == ".npz") ||
         (folder == "matches" && name.extension() == ".gz");
}

}  // namespace

extern const ExportFormat kOpenSfmExport{.name = "opensfm",
                                         .check = CheckOpenSfmLimits,
                                         .write = WriteOpenSfm,
                                         .photo_formats = kOpenSfmPhotoFormats,
                                         .is_file_read_by_target_tool = IsReadByOpenSfm};

}  // namespace tiepoint::exports
