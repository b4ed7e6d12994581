#include "flags.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <climits>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"
#include "gpu/devices.h"
#include "ini_file.h"
#include "pipeline/runtime/device_choice.h"

namespace tiepoint::cli {
namespace {

// A FlagHandler applies a flag to the translated job. The functions before the tables either are
// handlers or return one.
using FlagHandler = decltype(ColmapFlagGroup::apply);
using ColmapFlagRef = const ColmapFlag&;
using StringViews = std::vector<std::string_view>;

constexpr int kAnyMatcherMask = kExhaustiveMatcher | kSequentialMatcher | kSpatialMatcher |
                                kTransitiveMatcher | kVocabTreeMatcher | kMatchesImporter;
constexpr int kAnyCommandMask = kFeatureExtractor | kAnyMatcherMask;

// These sentences tell the user why a flag is refused or has no effect.
constexpr std::string_view kOnlyPlainSiftMessage = "Tiepoint finds plain SIFT features";
constexpr std::string_view kOnlyExactMatchingMessage =
    "Tiepoint matches by exact nearest neighbours";
constexpr std::string_view kOwnVerificationMessage = "Tiepoint verifies each pair in its own way";
constexpr std::string_view kNoVocabularyNeededMessage =
    "Tiepoint needs no vocabulary, and trains on the photos";
constexpr std::string_view kRigPairingMessage = "Tiepoint pairs a rig's folders frame by frame";

bool FlagValueAsBool(ColmapFlagRef flag) { return ParseBool("it", flag.value); }

int FlagValueAsInt(ColmapFlagRef flag) {
  const std::optional<int> number = ParseNumber<int>(flag.value);
  if (!number) Fail<OptionError>("it is \"{}\", but must be a whole number", flag.value);
  return *number;
}

void IgnoreFlag(ColmapFlagRef /*flag*/, TranslatedColmapJob& /*to*/) {}

// Returns a handler that copies the flag's value to a Tiepoint option, unless the value is empty.
FlagHandler CopyToOption(const char* option) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& to) {
    if (!flag.value.empty()) to.options[option] = flag.value;
  };
}

// Returns a handler that copies a whole number to a Tiepoint option, unless it is negative, which
// in COLMAP asks for the default.
FlagHandler CopyToOptionUnlessNegative(const char* option) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& to) {
    if (FlagValueAsInt(flag) >= 0) to.options[option] = flag.value;
  };
}

// Returns a handler that clamps a whole number to the range of a Tiepoint option, with a notice if
// that changes it. A negative number leaves the option alone.
FlagHandler CopyClampedToOption(const char* option, int low, int high) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& to) {
    const int given = FlagValueAsInt(flag);
    if (given < 0) return;
    to.options[option] = std::to_string(std::clamp(given, low, high));
    if (given < low || given > high)
      to.flags_by_difference_notice["Tiepoint takes the nearest value that it can"].push_back(
          flag.name);
  };
}

FlagHandler CopyBoolToOption(const char* option) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& to) {
    to.options[option] = FlagValueAsBool(flag) ? "true" : "false";
  };
}

// Returns a handler that sets a Tiepoint option to `value` if the flag is true.
FlagHandler SetOptionIfTrue(const char* option, const char* value) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& to) {
    if (FlagValueAsBool(flag)) to.options[option] = value;
  };
}

// Returns a handler that sets the option "neighbours" to the flag's value divided by `divisor` and
// rounded up. `divisor` is how many of COLMAP's neighbours each of Tiepoint's stands for.
FlagHandler CopyDividedToNeighboursOption(int divisor) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& to) {
    to.options["neighbours"] =
        std::to_string((std::clamp(FlagValueAsInt(flag), 0, 1000) + divisor - 1) / divisor);
  };
}

bool FlagValueIsAmong(ColmapFlagRef flag, const StringViews& values) {
  return std::ranges::any_of(
      values, [&](std::string_view value) { return boost::iequals(value, flag.value); });
}

[[noreturn]] void FailAsUnsupportedFlag(std::string_view why) {
  Fail<OptionError>("{}, and cannot do as this asks; leave the flag out, or run the real COLMAP",
                    why);
}

// Returns a handler that throws unless the flag's value is one of `harmless`. It is for a flag that
// asks for a result that Tiepoint cannot give.
FlagHandler RefuseUnlessValueIn(const StringViews& harmless, std::string_view why) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& /*to*/) {
    if (!FlagValueIsAmong(flag, harmless)) FailAsUnsupportedFlag(why);
  };
}

// Returns a handler that throws, with the reason `why`, if a Boolean flag is true.
FlagHandler RefuseFlagIfTrue(std::string_view why) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& /*to*/) {
    if (FlagValueAsBool(flag)) FailAsUnsupportedFlag(why);
  };
}

// Returns a handler that throws, with the reason `why`, if a Boolean flag is false.
FlagHandler RefuseFlagIfFalse(std::string_view why) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& /*to*/) {
    if (!FlagValueAsBool(flag)) FailAsUnsupportedFlag(why);
  };
}

// Returns a handler that only gives the notice `how`, unless the flag's value is one of `harmless`.
// It is for a flag that tunes an algorithm of COLMAP that Tiepoint replaces with its own.
FlagHandler IgnoreWithNotice(std::string_view how, const StringViews& harmless = {""}) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& to) {
    if (!FlagValueIsAmong(flag, harmless)) to.flags_by_difference_notice[how].push_back(flag.name);
  };
}

// Returns a handler that only gives the notice `how`, if a Boolean flag is true.
FlagHandler IgnoreWithNoticeIfTrue(std::string_view how) {
  return [=](ColmapFlagRef flag, TranslatedColmapJob& to) {
    if (FlagValueAsBool(flag)) to.flags_by_difference_notice[how].push_back(flag.name);
  };
}

template <auto kField>
void SetRequestPathFromFlag(ColmapFlagRef flag, TranslatedColmapJob& to) {
  to.request.*kField = flag.value;
}

void SetGpuIndices(ColmapFlagRef flag, TranslatedColmapJob& to) {
  if (flag.value == "-1" || flag.value.empty()) return;
  const std::string device = fmt::format("cuda:{}", boost::erase_all_copy(flag.value, " "));
  // The list is checked even on a machine without a GPU, where it is then ignored.
  ParseDevices(device);
  if (!gpu::ListCudaDevices().devices.empty()) to.options["device"] = device;
}

void ApplyUseGpuFlag(ColmapFlagRef flag, TranslatedColmapJob& to) {
  if (!FlagValueAsBool(flag)) to.options["device"] = "cpu";
}

void SetCameraMode(ColmapFlagRef flag, TranslatedColmapJob& to) {
  constexpr std::array kModes{"exif", "single", "folder", "image"};
  const int mode = FlagValueAsInt(flag);
  RequireWithin("it", mode, -1, 3);
  if (mode >= 0) to.options["cameras"] = kModes.at(mode);
}

void SetSingleCamera(ColmapFlagRef flag, TranslatedColmapJob& to) {
  to.options["cameras"] = FlagValueAsBool(flag) ? "single" : "exif";
}

void SetExistingCameraId(ColmapFlagRef flag, TranslatedColmapJob& to) {
  if (const int id = FlagValueAsInt(flag); id >= 0) to.request.stand_in.existing_camera = id;
}

void RequireDefaultFocalFactor(ColmapFlagRef flag, TranslatedColmapJob& /*to*/) {
  if (!(std::abs(ParseNumber<double>(flag.value).value_or(0) - 1.2) < 1e-6))
    FailAsUnsupportedFlag(
        "Tiepoint guesses 1.2 unless it is given camera_params, and calibrates from the matches");
}

void SetMaxSpatialPairDistance(ColmapFlagRef flag, TranslatedColmapJob& to) {
  const double metres = ParseNumber<double>(flag.value).value_or(-1);
  Require(metres >= 0, "it", flag.value, "a distance");
  // In COLMAP, a maximum distance of 0 means no limit.
  if (metres > 0) to.request.stand_in.positions.max_distance_m = metres;
}

void RefuseMinNeighboursWithMaxDistance(ColmapFlagRef flag, TranslatedColmapJob& to) {
  if (FlagValueAsInt(flag) > 0 && std::isfinite(to.request.stand_in.positions.max_distance_m))
    FailAsUnsupportedFlag("Tiepoint pairs no images beyond max_distance");
}

// Copies a Boolean flag to one of the options for reading positions.
template <bool PositionPriorOptions::* kField>
void SetPositionOptionFromBoolFlag(ColmapFlagRef flag, TranslatedColmapJob& to) {
  to.request.stand_in.positions.*kField = FlagValueAsBool(flag);
}

void SetDescriptorNormalization(ColmapFlagRef flag, TranslatedColmapJob& to) {
  std::string normalization = flag.value;
  std::ranges::replace(normalization, '_', '-');
  to.options["normalization"] = normalization;
}

// Applies mask_path or camera_mask_path, which share one Tiepoint option. An empty value turns
// masks off, unless the other of the two flags has a value.
void SetMaskPath(ColmapFlagRef flag, TranslatedColmapJob& to) {
  std::string& masks = to.options["masks"];
  if (masks.empty()) {
    masks = flag.value;
  } else if (!flag.value.empty()) {
    FailAsUnsupportedFlag("Tiepoint takes a folder of masks or one mask for all, but not both");
  }
}

void SetTransitiveIterations(ColmapFlagRef flag, TranslatedColmapJob& to) {
  const int iterations = FlagValueAsInt(flag);
  RequireWithin("it", iterations, 1, 1000);
  to.request.stand_in.transitive_iterations = iterations;
}

// COLMAP's filter drops the matches that move by at most 4 pixels, unless the next flag says more.
void SetStationaryMatchFilter(ColmapFlagRef flag, TranslatedColmapJob& to) {
  to.options["min-motion"] = FlagValueAsBool(flag) ? "4" : "0";
}

// As in COLMAP, the flag has no effect without the filter.
void SetStationaryMatchMaxError(ColmapFlagRef flag, TranslatedColmapJob& to) {
  const double pixels = ParseNumber<double>(flag.value).value_or(-1);
  Require(pixels >= 0, "it", flag.value, "a distance in pixels");
  const auto option = to.options.find("min-motion");
  // To COLMAP 0 means the matches that do not move at all, but it would turn the option off.
  if (option != to.options.end() && option->second != "0")
    option->second = fmt::to_string(std::max(pixels, 1e-6));
}

void SetMatchListPath(ColmapFlagRef flag, TranslatedColmapJob& to) { to.match_list = flag.value; }

void SetMatchType(ColmapFlagRef flag, TranslatedColmapJob& to) {
  if (flag.value == "pairs") return;
  Require(flag.value == "raw" || flag.value == "inliers", "it", flag.value,
          "pairs, raw or inliers");
  to.request.command = Command::kImport;
  IgnoreWithNotice("Tiepoint verifies them as it does raw matches", {"raw"})(flag, to);
}

// clang-format off
std::vector<ColmapFlagGroup> GeneralFlagGroups() {
  return {
      {kAnyCommandMask, {""}, {"database_path"}, SetRequestPathFromFlag<&JobRequest::database>},
      {kAnyCommandMask, {""}, {"log_to_stderr", "log_level", "log_target", "log_path", "log_severity", "log_color"},
       IgnoreWithNotice("Tiepoint prints its own progress", {"", "0", "false"})},
      {kFeatureExtractor, {""}, {"random_seed", "default_random_seed"}, IgnoreFlag},
      {kAnyMatcherMask, {""}, {"random_seed", "default_random_seed"}, CopyToOptionUnlessNegative("seed")},
  };
}

std::vector<ColmapFlagGroup> ExtractorFlagGroups() {
  const StringViews reader{"ImageReader"};
  const StringViews sift{"SiftExtraction"};
  // Newer versions of COLMAP have moved some flags from the first section to the second.
  const StringViews old_and_new{"SiftExtraction", "FeatureExtraction"};
  return {
      {kFeatureExtractor, {""}, {"image_path"}, SetRequestPathFromFlag<&JobRequest::photos>},
      {kFeatureExtractor, {""}, {"image_list_path"}, CopyToOption("image-list")},
      {kFeatureExtractor, {""}, {"descriptor_normalization"}, SetDescriptorNormalization},
      {kFeatureExtractor, reader, {"mask_path"}, SetMaskPath},
      {kFeatureExtractor, reader, {"camera_mask_path"}, SetMaskPath},
      {kFeatureExtractor, reader, {"camera_model"}, CopyToOption("camera-model")},
      {kFeatureExtractor, reader, {"camera_params"}, CopyToOption("camera-params")},
      {kFeatureExtractor, reader, {"single_camera"}, SetSingleCamera},
      {kFeatureExtractor, reader, {"single_camera_per_folder"}, SetOptionIfTrue("cameras", "folder")},
      {kFeatureExtractor, reader, {"single_camera_per_image"}, SetOptionIfTrue("cameras", "image")},
      {kFeatureExtractor, {""}, {"camera_mode"}, SetCameraMode},
      {kFeatureExtractor, reader, {"existing_camera_id"}, SetExistingCameraId},
      {kFeatureExtractor, reader, {"default_focal_length_factor"}, RequireDefaultFocalFactor},
      {kFeatureExtractor, old_and_new, {"num_threads"}, CopyToOptionUnlessNegative("threads")},
      {kFeatureExtractor, old_and_new, {"gpu_index"}, SetGpuIndices},
      {kFeatureExtractor, old_and_new, {"use_gpu"}, ApplyUseGpuFlag},
      {kFeatureExtractor, old_and_new, {"max_image_size"}, CopyClampedToOption("max-image-size", 16, 32768)},
      {kFeatureExtractor, sift, {"max_num_features"}, CopyToOption("max-features")},
      {kFeatureExtractor, sift, {"first_octave"}, CopyToOption("first-octave")},
      {kFeatureExtractor, sift, {"num_octaves"}, CopyToOption("octaves")},
      {kFeatureExtractor, sift, {"octave_resolution"}, CopyToOption("levels")},
      {kFeatureExtractor, sift, {"peak_threshold"}, CopyToOption("peak-threshold")},
      {kFeatureExtractor, sift, {"edge_threshold"}, CopyToOption("edge-threshold")},
      {kFeatureExtractor, sift, {"upright"}, CopyBoolToOption("upright")},
      {kFeatureExtractor, sift, {"max_num_orientations"}, RefuseUnlessValueIn({"2"}, "Tiepoint keeps up to two orientations")},
      {kFeatureExtractor, sift, {"estimate_affine_shape", "domain_size_pooling"}, IgnoreWithNoticeIfTrue(kOnlyPlainSiftMessage)},
      {kFeatureExtractor, sift, {"dsp_min_scale", "dsp_max_scale", "dsp_num_scales"}, IgnoreWithNotice(kOnlyPlainSiftMessage)},
      {kFeatureExtractor, {"FeatureExtraction"}, {"type"}, RefuseUnlessValueIn({"SIFT"}, kOnlyPlainSiftMessage)},
      // The ALIKED and LoMa flags are ignored: they matter only to feature types that are refused.
      {kFeatureExtractor, {"AlikedExtraction"},
       {"max_num_features", "min_score", "n16rot_model_path", "n32_model_path"}, IgnoreFlag},
      {kFeatureExtractor, {"LomaExtraction"},
       {"descriptor_b128_model_path", "descriptor_model_path", "descriptor_model_path_bf16",
        "detector_model_path", "max_num_features", "min_score", "use_bf16", "use_fast_resize"},
        IgnoreFlag},
  };
}

std::vector<ColmapFlagGroup> MatcherFlagGroups() {
  const StringViews sift{"SiftMatching"};
  const StringViews any{"FeatureMatching"};
  // Newer versions of COLMAP have moved some flags from the first section to the second.
  const StringViews old_and_new{"SiftMatching", "FeatureMatching"};
  const StringViews geometry{"SiftMatching", "TwoViewGeometry"};
  return {
      {kAnyMatcherMask, old_and_new, {"num_threads"}, CopyToOptionUnlessNegative("threads")},
      {kAnyMatcherMask, old_and_new, {"gpu_index"}, SetGpuIndices},
      {kAnyMatcherMask, old_and_new, {"use_gpu"}, ApplyUseGpuFlag},
      {kAnyMatcherMask, old_and_new, {"guided_matching"}, CopyBoolToOption("guided")},
      {kAnyMatcherMask, old_and_new, {"max_num_matches"}, CopyToOptionUnlessNegative("max-matches")},
      {kAnyMatcherMask, sift, {"max_ratio"}, CopyToOption("ratio")},
      {kAnyMatcherMask, sift, {"max_distance"}, CopyToOption("max-distance")},
      {kAnyMatcherMask, sift, {"cross_check"}, CopyBoolToOption("cross-check")},
      {kAnyMatcherMask, sift, {"cpu_brute_force_matcher"}, IgnoreFlag},
      {kAnyMatcherMask, any, {"type"}, RefuseUnlessValueIn({"SIFT", "SIFT_BRUTEFORCE"}, kOnlyExactMatchingMessage)},
      // The LightGlue, ALIKED and LoMa flags are ignored: they matter only to refused matchers.
      {kAnyMatcherMask, {"SiftMatching", "AlikedMatching"}, {"lightglue_min_score", "lightglue_model_path"},
       IgnoreFlag},
      {kAnyMatcherMask, {"AlikedMatching"},
       {"brute_force_min_cossim", "brute_force_max_ratio", "brute_force_cross_check",
        "bruteforce_model_path"}, IgnoreFlag},
      {kAnyMatcherMask, {"LomaMatching"},
       {"b128_model_path", "b128_model_path_bf16", "b_model_path", "b_model_path_bf16",
        "brute_force_cross_check", "brute_force_max_ratio", "brute_force_min_cossim",
        "brute_force_model_path", "g_model_path", "g_model_path_bf16", "l_model_path",
        "l_model_path_bf16", "min_score", "r_model_path", "r_model_path_bf16", "use_bf16"},
        IgnoreFlag},
      {kAnyMatcherMask, any, {"skip_image_pairs_in_same_frame"}, RefuseFlagIfTrue(kRigPairingMessage)},
      {kAnyMatcherMask, any, {"rig_verification", "skip_geometric_verification"}, RefuseFlagIfTrue(kOwnVerificationMessage)},
      {kAnyMatcherMask, geometry, {"max_error"}, CopyToOption("max-error")},
      {kAnyMatcherMask, geometry, {"min_num_inliers"}, CopyClampedToOption("min-inliers", 8, INT_MAX)},
      {kAnyMatcherMask, geometry, {"random_seed"}, CopyToOptionUnlessNegative("seed")},
      // Tiepoint stores a relative pose for every verified pair, whatever this flag says.
      {kAnyMatcherMask, geometry, {"compute_relative_pose"}, IgnoreFlag},
      {kAnyMatcherMask, geometry, {"multiple_models", "planar_scene"}, RefuseFlagIfTrue(kOwnVerificationMessage)},
      {kAnyMatcherMask, geometry, {"filter_stationary_matches"}, SetStationaryMatchFilter},
      {kAnyMatcherMask, geometry, {"stationary_matches_max_error"}, SetStationaryMatchMaxError},
      {kAnyMatcherMask, geometry, {"detect_watermark"}, RefuseFlagIfFalse(kOwnVerificationMessage)},
      {kAnyMatcherMask, geometry,
       {"confidence", "min_num_trials", "max_num_trials", "min_inlier_ratio", "multiple_ignore_watermark",
        "watermark_detection_max_error", "use_degensac", "use_sampson_refinement"}, IgnoreWithNotice(kOwnVerificationMessage)},
  };
}

std::vector<ColmapFlagGroup> PairingFlagGroups() {
  const StringViews sequential{"SequentialMatching"};
  const StringViews spatial{"SpatialMatching"};
  const StringViews tree{"VocabTreeMatching"};
  const FlagHandler notice_of_batches = IgnoreWithNotice("Tiepoint chooses its own batches");
  return {
      {kExhaustiveMatcher, {"ExhaustiveMatching"}, {"block_size"}, notice_of_batches},
      {kSequentialMatcher, sequential, {"overlap"}, CopyToOption("overlap")},
      {kSequentialMatcher, sequential, {"quadratic_overlap"}, CopyBoolToOption("power-of-two")},
      {kSequentialMatcher, sequential, {"loop_detection"}, CopyBoolToOption("loop-closure")},
      {kSequentialMatcher, sequential, {"expand_rig_images"}, RefuseFlagIfFalse(kRigPairingMessage)},
      {kSequentialMatcher, sequential, {"num_threads"}, CopyToOptionUnlessNegative("threads")},
      {kSequentialMatcher, sequential,
       {"vocab_tree_path", "loop_detection_period", "loop_detection_num_images",
        "loop_detection_num_nearest_neighbors", "loop_detection_num_checks",
        "loop_detection_num_images_after_verification", "loop_detection_max_num_features",
        "loop_detection_min_index_distance"},
       IgnoreWithNotice(kNoVocabularyNeededMessage)},
      {kSpatialMatcher, spatial, {"max_num_neighbors"}, CopyDividedToNeighboursOption(2)},
      {kSpatialMatcher, spatial, {"is_gps"}, SetPositionOptionFromBoolFlag<&PositionPriorOptions::priors_are_gps>},
      {kSpatialMatcher, spatial, {"ignore_z"}, SetPositionOptionFromBoolFlag<&PositionPriorOptions::ignores_altitude>},
      {kSpatialMatcher, spatial, {"max_distance"}, SetMaxSpatialPairDistance},
      {kSpatialMatcher, spatial, {"min_num_neighbors"}, RefuseMinNeighboursWithMaxDistance},
      {kTransitiveMatcher, {"TransitiveMatching"}, {"num_iterations"}, SetTransitiveIterations},
      {kTransitiveMatcher, {"TransitiveMatching"}, {"batch_size"}, notice_of_batches},
      {kVocabTreeMatcher, tree, {"num_images"}, CopyDividedToNeighboursOption(1)},
      {kVocabTreeMatcher, tree, {"num_threads"}, CopyToOptionUnlessNegative("threads")},
      {kVocabTreeMatcher, tree, {"match_list_path"}, RefuseUnlessValueIn({""}, "Tiepoint seeks pairs for every image")},
      {kVocabTreeMatcher, tree,
       {"vocab_tree_path", "num_nearest_neighbors", "num_checks", "num_images_after_verification",
        "max_num_features"}, IgnoreWithNotice(kNoVocabularyNeededMessage)},
      {kMatchesImporter, {""}, {"match_list_path"}, SetMatchListPath},
      {kMatchesImporter, {""}, {"match_type"}, SetMatchType},
      {kMatchesImporter, {"ImagePairsMatching"}, {"block_size"}, notice_of_batches},
  };
}
// clang-format on

}  // namespace

std::vector<std::string> ColmapFlagGroup::FullFlagNames() const {
  std::vector<std::string> spellings;
  for (const std::string_view section : sections) {
    for (const std::string_view name : names)
      spellings.push_back(fmt::format("{}{}{}", section, section.empty() ? "" : ".", name));
  }
  return spellings;
}

std::span<const ColmapCommand> ColmapCommands() {
  const auto matching = [](const char* rule, OptionValues more = {}) {
    more.emplace("pairs", rule);
    return more;
  };
  static const std::vector<ColmapCommand> commands{
      {"feature_extractor", kFeatureExtractor, {}},
      {"exhaustive_matcher", kExhaustiveMatcher, matching("exhaustive")},
      {"sequential_matcher", kSequentialMatcher,
       matching("sequential", {{"power-of-two", "true"}, {"loop-closure", "false"}})},
      {"spatial_matcher", kSpatialMatcher, matching("spatial")},
      {"transitive_matcher", kTransitiveMatcher, {}},
      {"vocab_tree_matcher", kVocabTreeMatcher, matching("retrieval")},
      {"matches_importer", kMatchesImporter, {}}};
  return commands;
}

std::span<const ColmapFlagGroup> ColmapFlagGroups() {
  static const std::vector<ColmapFlagGroup> table = [] {
    std::vector<ColmapFlagGroup> rows;
    for (const auto& part :
         {GeneralFlagGroups(), ExtractorFlagGroups(), MatcherFlagGroups(), PairingFlagGroups()})
      rows.insert(rows.end(), part.begin(), part.end());
    return rows;
  }();
  return table;
}

}  // namespace tiepoint::cli
