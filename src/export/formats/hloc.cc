// Exports the HDF5 feature and match files, and the pair list, of Hierarchical-Localization (hloc).

#include <algorithm>

#include "export/colmap_inputs.h"
#include "export/conventions.h"
#include "export/descriptors.h"
#include "export/formats/format.h"
#include "export/hdf5.h"

namespace tiepoint::exports {
namespace {

// Tells whether no feature of the first image occurs in more than one match.
bool HasUniqueFirstIndices(const Matches& matches, std::size_t feature_count) {
  std::vector<bool> is_matched(feature_count);
  return std::ranges::all_of(matches, [&](Match match) {
    if (is_matched[match.first]) return false;
    is_matched[match.first] = true;
    return true;
  });
}

// A pair with its images in a chosen order, and its inliers in that same order.
struct OrderedPairWithInliers {
  ExportedPair pair;
  Matches inliers;
};

// Returns the pair in an order that hloc can store, or nothing if there is none. hloc holds at most
// one match for each feature of the first image, but either image may come first.
std::optional<OrderedPairWithInliers> OrderPairForHloc(const ExportSource& source,
                                                       ExportedPair pair) {
  for (const ExportedPair order : {pair, ExportedPair{pair.second, pair.first}}) {
    Matches inliers = source.InliersOf(order);
    if (HasUniqueFirstIndices(inliers, source.images[order.first].feature_count))
      return OrderedPairWithInliers{order, std::move(inliers)};
  }
  return std::nullopt;
}

void CheckHlocLimits(const ExportSource& source, ExportLimitChecker& limits) {
  limits.RequireNamesStayInsideFolder();
  limits.RequireNamesWithoutSpaces();
  limits.RequireUtf8Names();
  limits.RequireDistinctNameKeys("name once each / is a -", HlocPairName);
  for (const ExportedPair pair : source.pairs) {
    if (OrderPairForHloc(source, pair)) continue;
    limits.AddBlockingProblem(fmt::format(R"("{}" and "{}": features of both have several matches)",
                                          source.images[pair.first].name,
                                          source.images[pair.second].name));
  }
}

// Writes an image's descriptors transposed, because hloc has a column for each feature.
template <std::size_t kSize>
void WriteHlocDescriptors(const ExportedImage& image,
                          const std::vector<std::array<float, kSize>>& rows, Hdf5File& file) {
  std::vector<float> columns(kSize * rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = 0; k < kSize; ++k) columns[k * rows.size() + i] = rows[i][k];
  }
  file.Write<float>(image.name + "/descriptors", {kSize, rows.size()}, columns);
}

void WriteHlocFeatures(ExportSource& source, const ExportedImage& image, Hdf5File& file) {
  const Features features = source.FeaturesOf(image);
  const std::size_t count = features.keypoints.size();
  std::vector<float> positions(2 * count);
  std::vector<float> scales(count);
  std::vector<float> angles(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Keypoint& point = features.keypoints[i];
    positions[2 * i] = point.x - kPixelCentreOffsetPx;
    positions[2 * i + 1] = point.y - kPixelCentreOffsetPx;
    scales[i] = point.scale;
    angles[i] = WrapAngleToZeroTwoPi(point.angle) * kDegreesPerRadian;
  }
  const Camera& camera = source.CameraOf(image);
  file.Write<float>(image.name + "/keypoints", {count, 2}, positions);
  file.Write<float>(image.name + "/scales", {count}, scales);
  file.Write<float>(image.name + "/oris", {count}, angles);
  file.Write<float>(image.name + "/scores", {count}, std::vector(count, 1.0f));
  if (image.feature_type == FeatureType::kSurf) {
    WriteHlocDescriptors(image, UnitLengthSurfDescriptorsOf(features), file);
  } else if (image.feature_type == FeatureType::kLearned) {
    WriteHlocDescriptors(image, UnitLengthLearnedDescriptorsOf(features), file);
  } else {
    std::vector<FloatSiftDescriptor> rows(count);
    for (std::size_t i = 0; i < count; ++i)
      rows[i] = AsRootSift(source, SiftDescriptorsOf(features)[i]);
    WriteHlocDescriptors(image, rows, file);
  }
  file.Write<std::int32_t>(image.name + "/image_size", {2},
                           std::array{camera.width, camera.height});
}

void WriteHlocMatches(const ExportSource& source, ExportedPair pair, const Matches& inliers,
                      Hdf5File& file) {
  const ExportedImage& first = source.images[pair.first];
  std::vector<std::int32_t> partners(first.feature_count, -1);
  std::vector<float> scores(first.feature_count);
  for (const Match& match : inliers) {
    partners[match.first] = static_cast<std::int32_t>(match.second);
    scores[match.first] = 1;
  }
  const std::string group =
      HlocPairName(first.name) + "/" + HlocPairName(source.images[pair.second].name);
  file.Write<std::int32_t>(group + "/matches0", {partners.size()}, partners);
  file.Write<float>(group + "/matching_scores0", {scores.size()}, scores);
}

// Returns the flags that describe the camera to hloc.reconstruction, each with a space before it.
// The values are quoted twice, because hloc evaluates them as Python.
std::string HlocCameraFlags(const ExportSource& source, const ColmapImporterCamera& camera) {
  std::string flags = source.cameras.size() == 1 ? " --camera_mode SINGLE" : "";
  if (!camera.model.empty())
    flags += fmt::format(R"( --image_options 'camera_model="{}"')", camera.model);
  if (!camera.params.empty()) flags += fmt::format(R"( 'camera_params="{}"')", camera.params);
  return flags;
}

// Tells whether hloc can be given the photo folder itself. That is better than OUT/images, because
// pycolmap 3.13 names a linked photo after the link's target. But hloc's command line takes no
// image list, so the folder must hold only the exported photos, and none may need converting.
bool CanHlocUsePhotoFolder(const ExportSource& source) {
  namespace fs = std::filesystem;
  if (!source.HasPhotoFolder() ||
      std::ranges::any_of(source.images, &ExportedImage::needs_jpeg_conversion))
    return false;
  const fs::recursive_directory_iterator entries(source.photos,
                                                 fs::directory_options::skip_permission_denied);
  return std::ranges::count_if(entries, [](const fs::directory_entry& entry) {
           return !fs::is_directory(entry.symlink_status());
         }) == std::ssize(source.images);
}

ShellCommands WriteHloc(ExportSource& source, StagedOutput& out) {
  Hdf5File features(out.ReserveStagingPath("features.h5"), Hdf5File::Mode::kCreate);
  Hdf5File matches(out.ReserveStagingPath("matches.h5"), Hdf5File::Mode::kCreate);
  out.Write("pairs.txt", [&](OutputFileWriter& file) {
    for (const ExportedPair stored : source.pairs) {
      const auto [pair, inliers] =
          OrderPairForHloc(source, stored).value_or(OrderedPairWithInliers{stored, {}});
      file.Print("{} {}\n", source.images[pair.first].name, source.images[pair.second].name);
      WriteHlocMatches(source, pair, inliers, matches);
    }
  });
  for (const ExportedImage& image : source.images) WriteHlocFeatures(source, image, features);
  matches.Close();
  features.Close();
  const std::filesystem::path placed = LinkOrConvertPhotosForColmap(source, out);
  const std::string photos = ShellQuoted(CanHlocUsePhotoFolder(source) ? source.photos : placed);
  const std::string model = ShellQuoted(out / "sfm");
  const std::optional<ColmapImporterCamera> camera = ColmapImporterCameraOf(source);
  if (!camera) {
    // hloc's command line cannot describe several cameras. So the export writes the database that
    // hloc would have made, and the user runs only hloc's last step, which is the mapper.
    return {"mkdir -p " + model,
            fmt::format("python -c 'import sys, pycolmap; "
                        "pycolmap.incremental_mapping(*sys.argv[1:])' {} {} {}",
                        ShellQuoted(WriteColmapDatabaseCopy(source, out)), photos, model)};
  }
  // The command lets hloc verify the pairs again, because with --skip_geometric_verification it
  // stores them in a form that pycolmap 4 ignores.
  return {fmt::format(
      "python -m hloc.reconstruction --sfm_dir {} --image_dir {} --pairs {} --features {} "
      "--matches {}{}",
      model, photos, ShellQuoted(out / "pairs.txt"), ShellQuoted(out / "features.h5"),
      ShellQuoted(out / "matches.h5"), HlocCameraFlags(source, *camera))};
}

bool IsReadByHloc(const std::filesystem::path& name) {
  return *name.begin() == "images" || name.native().starts_with("database.db-");
}

}  // namespace

extern const ExportFormat kHlocExport{.name = "hloc",
                                      .check = CheckHlocLimits,
                                      .write = WriteHloc,
                                      .photo_formats = kColmapPhotoFormats,
                                      .is_file_read_by_target_tool = IsReadByHloc};

}  // namespace tiepoint::exports
