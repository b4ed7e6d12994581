// Hierarchical-Localization's features, matches and pairs.

#include <algorithm>

#include "export/colmap_readers.h"
#include "export/conventions.h"
#include "export/descriptors.h"
#include "export/formats/format.h"
#include "export/hdf5.h"

namespace tiepoint::exports {
namespace {

bool IsOnePerFirst(const Matches& matches, std::size_t feature_count) {
  std::vector<bool> is_matched(feature_count);
  return std::ranges::all_of(matches, [&](Match match) {
    if (is_matched[match.first]) return false;
    is_matched[match.first] = true;
    return true;
  });
}

struct OrderedInliers {
  Pair pair;
  Matches inliers;
};

// hloc holds one match for each feature of a pair's first image, and either may come first.
std::optional<OrderedInliers> InUsableOrder(const Source& source, Pair pair) {
  for (const Pair order : {pair, Pair{pair.second, pair.first}}) {
    Matches inliers = source.InliersOf(order);
    if (IsOnePerFirst(inliers, source.images[order.first].feature_count))
      return OrderedInliers{order, std::move(inliers)};
  }
  return std::nullopt;
}

void Check(const Source& source, Limits& limits) {
  limits.NeedSafeNames();
  limits.NeedNoSpaces();
  limits.NeedUtf8Names();
  limits.NeedDistinct("name once each / is a -", HlocPairName);
  for (const Pair pair : source.pairs) {
    if (InUsableOrder(source, pair)) continue;
    limits.Refuse(fmt::format(R"("{}" and "{}": features of both have several matches)",
                              source.images[pair.first].name, source.images[pair.second].name));
  }
}

// A column for each feature.
template <std::size_t kSize>
void WriteDescriptors(const Image& image, const std::vector<std::array<float, kSize>>& rows,
                      Hdf5File& file) {
  std::vector<float> columns(kSize * rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = 0; k < kSize; ++k) columns[k * rows.size() + i] = rows[i][k];
  }
  file.Write<float>(image.name + "/descriptors", {kSize, rows.size()}, columns);
}

void WriteFeatures(Source& source, const Image& image, Hdf5File& file) {
  const Features features = source.FeaturesOf(image);
  const std::size_t count = features.keypoints.size();
  std::vector<float> places(2 * count);
  std::vector<float> scales(count);
  std::vector<float> angles(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Keypoint& point = features.keypoints[i];
    places[2 * i] = point.x - kHalfPixel;
    places[2 * i + 1] = point.y - kHalfPixel;
    scales[i] = point.scale;
    angles[i] = PositiveAngle(point.angle) * kDegreesPerRadian;
  }
  const Camera& camera = source.CameraOf(image);
  file.Write<float>(image.name + "/keypoints", {count, 2}, places);
  file.Write<float>(image.name + "/scales", {count}, scales);
  file.Write<float>(image.name + "/oris", {count}, angles);
  file.Write<float>(image.name + "/scores", {count}, std::vector(count, 1.0f));
  if (image.feature_type == FeatureType::kSurf) {
    WriteDescriptors(image, UnitSurfOf(features), file);
  } else {
    std::vector<FloatDescriptor> rows(count);
    for (std::size_t i = 0; i < count; ++i) rows[i] = AsRootSift(source, SiftOf(features)[i]);
    WriteDescriptors(image, rows, file);
  }
  file.Write<std::int32_t>(image.name + "/image_size", {2},
                           std::array{camera.width, camera.height});
}

void WriteMatches(const Source& source, Pair pair, const Matches& inliers, Hdf5File& file) {
  const Image& first = source.images[pair.first];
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

// hloc evaluates each option's value as Python.
std::string CameraFlags(const Source& source, const ImporterCamera& camera) {
  std::string flags = source.cameras.size() == 1 ? " --camera_mode SINGLE" : "";
  if (!camera.model.empty())
    flags += fmt::format(R"( --image_options 'camera_model="{}"')", camera.model);
  if (!camera.params.empty()) flags += fmt::format(R"( 'camera_params="{}"')", camera.params);
  return flags;
}

// pycolmap 3.13 names a photo by where its link leads, and hloc's command line takes no list. So
// the photo folder itself is better, if it holds just the exported photos and they need no
// converting.
bool CanUsePhotoFolder(const Source& source) {
  namespace fs = std::filesystem;
  if (!source.HasPhotos() || std::ranges::any_of(source.images, &Image::is_converted)) return false;
  const fs::recursive_directory_iterator entries(source.photos,
                                                 fs::directory_options::skip_permission_denied);
  return std::ranges::count_if(entries, [](const fs::directory_entry& entry) {
           return !fs::is_directory(entry.symlink_status());
         }) == std::ssize(source.images);
}

Commands Write(Source& source, StagedOutput& out) {
  Hdf5File features(out.Claim("features.h5"), Hdf5File::Mode::kCreate);
  Hdf5File matches(out.Claim("matches.h5"), Hdf5File::Mode::kCreate);
  out.Write("pairs.txt", [&](Sink& file) {
    for (const Pair stored : source.pairs) {
      const auto [pair, inliers] =
          InUsableOrder(source, stored).value_or(OrderedInliers{stored, {}});
      file.Print("{} {}\n", source.images[pair.first].name, source.images[pair.second].name);
      WriteMatches(source, pair, inliers, matches);
    }
  });
  for (const Image& image : source.images) WriteFeatures(source, image, features);
  matches.Close();
  features.Close();
  const std::filesystem::path placed = PlaceColmapPhotos(source, out);
  const std::string photos = ShellQuoted(CanUsePhotoFolder(source) ? source.photos : placed);
  const std::string model = ShellQuoted(out / "sfm");
  const std::optional<ImporterCamera> camera = ImporterCameraOf(source);
  if (!camera) {
    // hloc's command line cannot be told of several cameras, so this is its last step alone.
    return {"mkdir -p " + model,
            fmt::format("python -c 'import sys, pycolmap; "
                        "pycolmap.incremental_mapping(*sys.argv[1:])' {} {} {}",
                        ShellQuoted(WriteDatabase(source, out)), photos, model)};
  }
  // With --skip_geometric_verification, hloc stores the pairs in a form that pycolmap 4 skips.
  return {fmt::format(
      "python -m hloc.reconstruction --sfm_dir {} --image_dir {} --pairs {} --features {} "
      "--matches {}{}",
      model, photos, ShellQuoted(out / "pairs.txt"), ShellQuoted(out / "features.h5"),
      ShellQuoted(out / "matches.h5"), CameraFlags(source, *camera))};
}

bool IsReadByTool(const std::filesystem::path& name) {
  return *name.begin() == "images" || name.native().starts_with("database.db-");
}

}  // namespace

extern const Format kHloc{.name = "hloc",
                          .check = Check,
                          .write = Write,
                          .photo_support = kColmapPhotos,
                          .is_read_by_tool = IsReadByTool};

}  // namespace tiepoint::exports
