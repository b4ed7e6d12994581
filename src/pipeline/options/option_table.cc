#include "pipeline/options/option_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "base/fail.h"
#include "base/feature_types.h"
#include "base/file.h"
#include "base/named.h"
#include "base/text.h"
#include "geometry/cameras/camera_model.h"
#include "pairing/first_round.h"

namespace tiepoint {
namespace {

using enum OptionGroup;

// Returns the field that a path of member pointers leads to from PipelineSettings.
template <auto... kPath, class Root>
auto& NestedSettingsField(Root& settings) {
  return (settings.*....*kPath);
}

template <auto... kPath>
using NestedSettingsFieldType = std::remove_reference_t<decltype(NestedSettingsField<kPath...>(
    std::declval<PipelineSettings&>()))>;

template <class Number>
Number ParseNumericOption(std::string_view option, std::string_view text) {
  const std::optional<Number> number = ParseNumber<Number>(text);
  if (!number) {
    Fail<OptionError>(
        "{} is \"{}\", but must be {}", option, text,
        std::is_integral_v<Number> ? "a whole number in range" : "a number such as 0.5");
  }
  return *number;
}

template <auto... kPath>
OptionSpec MakeNumericOption(std::string_view name, OptionGroup group, std::string value_name,
                             std::string_view help) {
  return {name,
          group,
          std::move(value_name),
          help,
          [](const PipelineSettings& settings) {
            return fmt::to_string(NestedSettingsField<kPath...>(settings));
          },
          [name](PipelineSettings& settings, std::string_view text) {
            NestedSettingsField<kPath...>(settings) =
                ParseNumericOption<NestedSettingsFieldType<kPath...>>(name, text);
          }};
}

// Describes an option with a fixed set of values. Its field holds the choice's text, or its index
// in `choices`.
template <auto... kPath>
OptionSpec MakeChoiceOption(std::string_view name, OptionGroup group,
                            const std::vector<std::string_view>& choices, std::string_view help) {
  using Field = NestedSettingsFieldType<kPath...>;
  const auto value_at = [choices](std::size_t index) {
    if constexpr (std::is_same_v<Field, std::string>) {
      return Field(choices[index]);
    } else {
      return static_cast<Field>(index);
    }
  };
  return {
      name,
      group,
      fmt::to_string(fmt::join(choices, "|")),
      help,
      [choices, value_at](const PipelineSettings& settings) {
        std::size_t index = 0;
        while (index < choices.size() && value_at(index) != NestedSettingsField<kPath...>(settings))
          ++index;
        return std::string(choices.at(index));
      },
      [name, choices, value_at](PipelineSettings& settings, std::string_view text) {
        NestedSettingsField<kPath...>(settings) = value_at(IndexOfChoice(name, text, choices));
      }};
}

template <auto... kPath>
OptionSpec MakeBooleanOption(std::string_view name, OptionGroup group, std::string_view help) {
  OptionSpec spec = MakeChoiceOption<kPath...>(name, group, {"false", "true"}, help);
  spec.value_name.clear();
  return spec;
}

template <auto... kPath>
OptionSpec MakePathOption(std::string_view name, OptionGroup group, std::string value_name,
                          std::string_view help) {
  return {name,
          group,
          std::move(value_name),
          help,
          [](const PipelineSettings& settings) {
            return NestedSettingsField<kPath...>(settings).string();
          },
          [](PipelineSettings& settings, std::string_view text) {
            NestedSettingsField<kPath...>(settings) = text.empty() ? "" : WithCanonicalParent(text);
          }};
}

OptionSpec PeakThresholdOption() {
  return {"peak-threshold",
          kFeatures,
          "T",
          "the least contrast of a feature, for pixel values from 0 to 1; auto lowers it in photos "
          "with few features",
          [](const PipelineSettings& settings) {
            const std::optional<double>& threshold = settings.extraction.peak_threshold;
            return threshold ? fmt::to_string(*threshold) : "auto";
          },
          [](PipelineSettings& settings, std::string_view text) {
            const std::optional<double> number = ParseNumber<double>(text);
            if (!number && text != "auto") {
              Fail<OptionError>(
                  "peak-threshold is \"{}\", but must be auto or a number such as 0.005", text);
            }
            settings.extraction.peak_threshold = number;
          }};
}

OptionSpec MinMotionOption() {
  OptionSpec spec = MakeNumericOption<&PipelineSettings::verify, &VerifyOptions::min_motion>(
      "min-motion", kVerification, "PX",
      "drop matches whose position changes by no more than this; 0 keeps them all");
  spec.value_omitted_from_recipes = "0";
  return spec;
}

OptionSpec CameraModelOption() {
  return {"camera-model",
          kCameras,
          "NAME",
          "one of COLMAP's camera models, such as OPENCV or OPENCV_FISHEYE; auto is SIMPLE_RADIAL, "
          "or EQUIRECTANGULAR for photos that are tagged as 360-degree panoramas",
          [](const PipelineSettings& settings) {
            return settings.cameras.is_model_named ? Name(settings.cameras.model) : "auto";
          },
          [](PipelineSettings& settings, std::string_view text) {
            std::vector<std::string_view> choices = NamesOfTableRows(CameraModels());
            choices.emplace_back("auto");
            const std::size_t index = IndexOfChoice("camera-model", text, choices);
            CameraOptions& cameras = settings.cameras;
            cameras.is_model_named = index < CameraModels().size();
            cameras.model =
                cameras.is_model_named ? CameraModels()[index].model : CameraOptions().model;
          }};
}

OptionSpec CameraParamsOption() {
  return {"camera-params",
          kCameras,
          "A,B,...",
          "known intrinsics, in COLMAP's order for the camera model; they are held fixed",
          [](const PipelineSettings& settings) {
            return fmt::to_string(fmt::join(settings.cameras.params, ","));
          },
          [](PipelineSettings& settings, std::string_view text) {
            std::vector<std::string> words;
            boost::split(words, text, boost::is_any_of(", \t"));
            std::erase(words, "");
            settings.cameras.params.clear();
            for (const std::string& word : words) {
              settings.cameras.params.push_back(ParseNumericOption<double>("camera-params", word));
            }
          }};
}

OptionSpec CameraSizeOption() {
  return {"camera-size",
          kCameras,
          "WxH",
          "the photo size that --camera-params belong to, if the principal point is far off centre",
          [](const PipelineSettings& settings) {
            const std::optional<ImageSize>& size = settings.cameras.size;
            return size ? fmt::format("{}x{}", size->width, size->height) : "";
          },
          [](PipelineSettings& settings, std::string_view text) {
            settings.cameras.size.reset();
            if (text.empty()) return;
            const std::size_t cross = std::min(text.find('x'), text.size() - 1);
            const ImageSize size{ParseNumber<int>(text.substr(0, cross)).value_or(0),
                                 ParseNumber<int>(text.substr(cross + 1)).value_or(0)};
            Require(size.width > 0 && size.height > 0, "camera-size", text, "such as 4000x3000");
            settings.cameras.size = size;
          }};
}

OptionSpec RestrictToFeatureType(FeatureType type, OptionSpec spec) {
  spec.only_for_feature_type = type;
  return spec;
}

OptionSpec RestrictToOwnDetectors(OptionSpec spec) {
  spec.is_only_for_own_detectors = true;
  return spec;
}

OptionSpec ExtractorOption() {
  return {"extractor",
          kFeatures,
          "NAME",
          "the identity of the extractor, which the library that runs it sets",
          [](const PipelineSettings& settings) { return settings.extractor; },
          [](PipelineSettings& settings, std::string_view text) { settings.extractor = text; },
          FeatureType::kLearned};
}

OptionSpec MaxFramesOption() {
  OptionSpec spec = MakeNumericOption<&PipelineSettings::video, &VideoOptions::max_frames>(
      "max-frames", kPhotos, "N", "use at most N frames of all clips together; 0 sets no limit");
  spec.value_omitted_from_recipes = "0";
  return spec;
}

OptionSpec ClipsOption() {
  OptionSpec spec =
      MakeBooleanOption<&PipelineSettings::video, &VideoOptions::uses_clips_in_folder>(
          "clips", kPhotos, "use the video clips in a folder as well as its photos");
  spec.value_omitted_from_recipes = "true";
  return spec;
}

std::vector<OptionSpec> FeatureOptionSpecs() {
  using enum FeatureType;
  using Options = FeatureOptions;
  constexpr auto kExtraction = &PipelineSettings::extraction;
  return {
      MakePathOption<&PipelineSettings::photos, &PhotoSelectionOptions::image_list>(
          "image-list", kPhotos, "FILE",
          "use only the photos that this file names, one on each line"),
      MakePathOption<&PipelineSettings::photos, &PhotoSelectionOptions::masks>(
          "masks", kPhotos, "PATH",
          "a folder with a mask for each photo, or one mask for all; black pixels get no features"),
      MakePathOption<&PipelineSettings::frames>(
          "frames", kPhotos, "DIR",
          "where to write the frames of clips (default scene.frames for scene.db)"),
      MakeNumericOption<&PipelineSettings::video, &VideoOptions::frame_rate>(
          "frame-rate", kPhotos, "FPS",
          "take this many frames a second from a clip; 0 chooses them by the camera's motion"),
      MaxFramesOption(),
      ClipsOption(),
      MakeChoiceOption<kExtraction, &Options::features>(
          "features", kFeatures, NamesOfTableRows(kFeatureTypes),
          "the type of feature; learned features need the Python package"),
      MakeNumericOption<kExtraction, &Options::max_features>(
          "max-features", kFeatures, "N", "keep at most this many features in each image"),
      MakeNumericOption<kExtraction, &Options::max_image_size>(
          "max-image-size", kFeatures, "PX",
          "shrink larger photos to this long side before finding features"),
      RestrictToOwnDetectors(MakeNumericOption<kExtraction, &Options::octaves>(
          "octaves", kFeatures, "N", "the number of scale-space octaves to search")),
      RestrictToOwnDetectors(MakeBooleanOption<kExtraction, &Options::upright>(
          "upright", kFeatures,
          "assume that all photos are upright, and do not estimate each feature's orientation")),
      ExtractorOption(),

      RestrictToFeatureType(kSift,
                            MakeNumericOption<kExtraction, &Options::levels>(
                                "levels", kFeatures, "N", "the number of levels in each octave")),
      RestrictToFeatureType(
          kSift,
          MakeNumericOption<kExtraction, &Options::first_octave>(
              "first-octave", kFeatures, "N",
              "the octave to start with; -1 doubles the image's size, 0 keeps it and 1 halves it")),
      RestrictToFeatureType(
          kSift, MakeNumericOption<kExtraction, &Options::initial_blur>(
                     "initial-blur", kFeatures, "SIGMA", "the blur of each octave's first level")),
      RestrictToFeatureType(kSift, PeakThresholdOption()),
      RestrictToFeatureType(
          kSift, MakeNumericOption<kExtraction, &Options::edge_threshold>(
                     "edge-threshold", kFeatures, "R",
                     "drop edge-like features, whose ratio of principal curvatures exceeds this")),
      RestrictToFeatureType(kSift, MakeNumericOption<kExtraction, &Options::min_scale>(
                                       "min-scale", kFeatures, "PX",
                                       "drop features whose scale is smaller than this")),
      RestrictToFeatureType(kSift, MakeChoiceOption<kExtraction, &Options::normalization>(
                                       "normalization", kFeatures, {"l1-root", "l2"},
                                       "how descriptors are normalised; l1-root is RootSIFT")),

      RestrictToFeatureType(
          kSurf, MakeNumericOption<kExtraction, &Options::intervals>(
                     "intervals", kFeatures, "N", "the number of filter sizes in each octave")),
      RestrictToFeatureType(kSurf, MakeNumericOption<kExtraction, &Options::sampling_step>(
                                       "sampling-step", kFeatures, "PX",
                                       "the distance between samples in the first octave")),
      RestrictToFeatureType(
          kSurf, MakeNumericOption<kExtraction, &Options::hessian_threshold>(
                     "hessian-threshold", kFeatures, "T",
                     "the least Hessian determinant of a feature, for pixel values from 0 to 1")),
  };
}

std::vector<OptionSpec> CameraAndPoseOptionSpecs() {
  return {
      MakeChoiceOption<&PipelineSettings::cameras, &CameraOptions::sharing>(
          "cameras", kCameras, {"auto", "single", "folder", "image", "exif"},
          "which photos share one set of intrinsics"),
      CameraModelOption(),
      CameraParamsOption(),
      CameraSizeOption(),
      MakePathOption<&PipelineSettings::cameras, &CameraOptions::rig_file>(
          "rig", kCameras, "FILE",
          "the cameras that are fixed to one another, in COLMAP's JSON format for rigs"),

      MakePathOption<&PipelineSettings::poses, &KnownPoseOptions::file>(
          "poses", kKnownPoses, "PATH", "known camera poses: a COLMAP model, or a transforms.json"),
      MakeBooleanOption<&PipelineSettings::poses, &KnownPoseOptions::are_refined>(
          "refine-poses", kKnownPoses,
          "let bundle adjustment refine the known poses, in their own coordinate system"),
  };
}

// Returns the options of the stages that look at all pairs together.
std::vector<OptionSpec> CollectionOptionSpecs() {
  return {
      MakeBooleanOption<&PipelineSettings::view_graph>(
          "view-graph", kViewGraph,
          "reject pairs that match two copies of an object, or that contradict the other pairs"),
      MakePathOption<&PipelineSettings::exclude_pairs>(
          "exclude-pairs", kViewGraph, "FILE",
          "never use the pairs that this file lists, with two names on each line"),
      MakePathOption<&PipelineSettings::keep_pairs>(
          "keep-pairs", kViewGraph, "FILE",
          "use the pairs that this file lists if they verify, even where other pairs contradict "
          "them"),
      MakeNumericOption<&PipelineSettings::tie_points>(
          "tie-points", kPublishing, "N",
          "give other mappers about N tie points in each image; 0 gives them every inlier"),
      MakeBooleanOption<&PipelineSettings::refines_principal_points>(
          "refine-principal-point", kAlignment,
          "let bundle adjustment move the principal point, if the photos determine it"),
  };
}

std::vector<OptionSpec> BuildOptionTable() {
  constexpr auto kPairs = &PipelineSettings::pairing;
  constexpr auto kMatch = &PipelineSettings::match;
  constexpr auto kVerify = &PipelineSettings::verify;
  std::vector<OptionSpec> table = FeatureOptionSpecs();
  std::ranges::move(CameraAndPoseOptionSpecs(), std::back_inserter(table));
  table.insert(
      table.end(),
      {
          MakeChoiceOption<kPairs, &PairingOptions::pairs>(
              "pairs", kPairing, PairingModeNames(),
              "which pairs of images to match; auto matches all pairs of up to 300 images, and "
              "chooses among more by order, position and appearance"),
          MakeNumericOption<kPairs, &PairingOptions::overlap>(
              "overlap", kPairing, "N", "in a sequence, pair each image with the next N"),
          MakeBooleanOption<kPairs, &PairingOptions::power_of_two>(
              "power-of-two", kPairing,
              "in a sequence, also pair images that are 1, 2, 4, 8 and so on apart"),
          MakeBooleanOption<kPairs, &PairingOptions::loop_closure>(
              "loop-closure", kPairing,
              "in a sequence, also pair distant images of similar appearance"),
          MakeNumericOption<kPairs, &PairingOptions::neighbours>(
              "neighbours", kPairing, "N",
              "first pair each image with the N most similar, and with the 2N nearest by position"),

          MakeNumericOption<kMatch, &MatchOptions::ratio>("ratio", kMatching, "R",
                                                          "the threshold of Lowe's ratio test"),
          MakeNumericOption<kMatch, &MatchOptions::max_distance>(
              "max-distance", kMatching, "RAD",
              "the largest angle between the descriptors of a match"),
          MakeBooleanOption<kMatch, &MatchOptions::cross_check>(
              "cross-check", kMatching, "keep only matches between mutual nearest neighbours"),
          MakeNumericOption<kMatch, &MatchOptions::max_matches>(
              "max-matches", kMatching, "N",
              "keep only the best N raw matches of each pair; 0 keeps them all"),

          MakeNumericOption<kVerify, &VerifyOptions::max_error>(
              "max-error", kVerification, "PX",
              "RANSAC's error threshold, which verification then tightens to suit each pair's "
              "noise"),
          MakeNumericOption<kVerify, &VerifyOptions::min_inliers>(
              "min-inliers", kVerification, "N", "reject pairs with fewer inliers than this"),
          MinMotionOption(),
          MakeNumericOption<kVerify, &VerifyOptions::seed>("seed", kVerification, "N",
                                                           "the seed of RANSAC's random sampling"),
          MakeBooleanOption<&PipelineSettings::still_background>(
              "still-background", kBackgrounds,
              "ignore a background that stays still while an object turns, as on a turntable"),
          MakeBooleanOption<&PipelineSettings::second_look>(
              "second-look", kSecondLook,
              "match poorly connected images again, without the ratio test"),
          MakeBooleanOption<&PipelineSettings::guided>(
              "guided", kGuiding,
              "find more matches in verified pairs, guided by their two-view geometry"),
      });
  std::ranges::move(CollectionOptionSpecs(), std::back_inserter(table));
  return table;
}

PipelineSettings ParseOptionsIndependently(const OptionValues& values) {
  PipelineSettings settings;
  for (const auto& [name, value] : values) OptionNamed(name).set(settings, value);
  settings.video.Validate();
  settings.extraction.Validate();
  settings.pairing.Validate();
  settings.match.Validate();
  settings.verify.Validate();
  Require(settings.tie_points >= 0, "tie-points", settings.tie_points, "0 or more");
  return settings;
}

}  // namespace

std::span<const OptionSpec> OptionTable() {
  static const std::vector<OptionSpec> table = BuildOptionTable();
  return table;
}

const OptionSpec& OptionNamed(std::string_view name) {
  const auto spec = std::ranges::find(OptionTable(), name, &OptionSpec::name);
  if (spec == OptionTable().end()) Fail<OptionError>("{} is not a stored option", name);
  return *spec;
}

void ValidateOptionValues(const OptionValues& values) { ParseOptionsIndependently(values); }

PipelineSettings ParseSettings(const OptionValues& values) {
  PipelineSettings settings = ParseOptionsIndependently(values);
  if (!settings.cameras.params.empty()) {
    const std::string problem =
        WhyCameraParametersAreInvalid(settings.cameras.model, settings.cameras.params);
    if (!problem.empty()) {
      Fail<OptionError>("camera-params is {}: {}", fmt::join(settings.cameras.params, ","),
                        problem);
    }
  }
  return settings;
}

OptionValues ValuesOf(const PipelineSettings& settings) {
  OptionValues values;
  for (const OptionSpec& spec : OptionTable()) values.emplace(spec.name, spec.get(settings));
  return values;
}

}  // namespace tiepoint
