// Hierarchical-Localization's features, matches and pairs. It makes its own cameras.

#include <algorithm>

#include "export/conventions.h"
#include "export/descriptors.h"
#include "export/formats/format.h"
#include "export/hdf5.h"

namespace tiepoint::exports {
namespace {

bool IsOnePerFirst(Matches matches) {
  std::ranges::sort(matches, {}, &Match::first);
  return std::ranges::adjacent_find(matches, {}, &Match::first) == matches.end();
}

// hloc holds one match for each feature of a pair's first image, and either may come first.
std::optional<Pair> UsableOrder(const Source& source, Pair pair) {
  for (const Pair order : {pair, Pair{pair.second, pair.first}}) {
    if (IsOnePerFirst(source.InliersOf(order))) return order;
  }
  return std::nullopt;
}

void Check(const Source& source, Limits& limits) {
  limits.NeedSafeNames();
  limits.NeedNoSpaces();
  limits.NeedUtf8Names();
  limits.NeedDistinct("name once each / is a -", HlocPairName);
  for (const Pair pair : source.pairs) {
    if (UsableOrder(source, pair)) continue;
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

void WriteMatches(const Source& source, Pair pair, Hdf5File& file) {
  const Image& first = source.images[pair.first];
  std::vector<std::int32_t> partners(first.feature_count, -1);
  std::vector<float> scores(first.feature_count);
  for (const Match& match : source.InliersOf(pair)) {
    partners[match.first] = static_cast<std::int32_t>(match.second);
    scores[match.first] = 1;
  }
  const std::string group =
      HlocPairName(first.name) + "/" + HlocPairName(source.images[pair.second].name);
  file.Write<std::int32_t>(group + "/matches0", {partners.size()}, partners);
  file.Write<float>(group + "/matching_scores0", {scores.size()}, scores);
}

Commands Write(Source& source, StagedOutput& out) {
  Hdf5File features(out.Claim("features.h5"), Hdf5File::Mode::kCreate);
  Hdf5File matches(out.Claim("matches.h5"), Hdf5File::Mode::kCreate);
  out.Write("pairs.txt", [&](Sink& file) {
    for (const Pair stored : source.pairs) {
      const Pair pair = UsableOrder(source, stored).value_or(stored);
      file.Print("{} {}\n", source.images[pair.first].name, source.images[pair.second].name);
      WriteMatches(source, pair, matches);
    }
  });
  for (const Image& image : source.images) WriteFeatures(source, image, features);
  matches.Close();
  features.Close();
  if (std::filesystem::is_directory(source.photos)) out.Link("images", source.photos);
  return {fmt::format(
      "python -m hloc.reconstruction --sfm_dir {} --image_dir {} --pairs {} --features "
      "{} --matches {} --skip_geometric_verification{}",
      ShellQuoted(out / "sfm"), ShellQuoted(source.photos), ShellQuoted(out / "pairs.txt"),
      ShellQuoted(out / "features.h5"), ShellQuoted(out / "matches.h5"),
      source.cameras.size() == 1 ? " --camera_mode SINGLE" : "")};
}

}  // namespace

extern const Format kHloc{"hloc", Check, Write};

}  // namespace tiepoint::exports
