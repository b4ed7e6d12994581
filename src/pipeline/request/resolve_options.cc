#include "pipeline/request/resolve_options.h"

#include <algorithm>

#include "base/fail.h"
#include "base/feature_types.h"
#include "database/pairs.h"
#include "database/user_pair_lists.h"
#include "pipeline/options/stored_options.h"
#include "pipeline/request/request_options.h"

namespace tiepoint {
namespace {

// Returns what a change to an option of the group means for stored results, in words.
std::string_view DescribeEffectOfChanging(OptionGroup group) {
  switch (group) {
    case OptionGroup::kPhotos:
      return "the photos that it affects are out of date";
    case OptionGroup::kFeatures:
      return "features and all that follows are out of date";
    case OptionGroup::kKnownPoses:
      return "the pairs are checked again, and the model is out of date";
    case OptionGroup::kPairing:
      return "new pairs are added, and earlier ones stay until --prune";
    case OptionGroup::kMatching:
      return "matches and geometry are out of date";
    case OptionGroup::kSecondLook:
      return "the geometry of weak pairs is out of date";
    case OptionGroup::kGuiding:
      return "guided matches are out of date";
    case OptionGroup::kBackgrounds:
      return "the geometry of photos with a still background is out of date";
    case OptionGroup::kViewGraph:
      return "the view graph is checked again";
    case OptionGroup::kPublishing:
      return "the inliers are published again";
    case OptionGroup::kAlignment:
      return "the model is out of date";
    default:
      return "geometry is out of date";
  }
}

// Gives the options that the user has not chosen the defaults of the feature type in `values`.
// docs/learned-features.md has the reasons for those of learned features.
void ApplyDefaultsOfFeatureType(const JobRequest& request, const OptionValues& stored,
                                OptionValues& values) {
  const OptionValues learned_defaults{{"max-features", "4096"},
                                      {"max-image-size", "1024"},
                                      {"max-distance", "1.6"},
                                      {"ratio", "0.95"}};
  const auto default_of = [&](const std::string& name, const OptionValues& options) {
    const auto type = options.find("features");
    const bool is_learned = type != options.end() && type->second == Name(FeatureType::kLearned);
    return is_learned ? learned_defaults.at(name) : OptionNamed(name).get({});
  };
  for (const auto& [name, learned_default] : learned_defaults) {
    const bool is_reset = std::ranges::count(request.reset, name) > 0;
    const bool is_chosen = request.options.contains(name) ||
                           (stored.contains(name) && stored.at(name) != default_of(name, stored));
    if (is_reset || (!is_chosen && default_of(name, values) != default_of(name, stored)))
      values[name] = default_of(name, values);
  }
}

// A list is cleared together with its option, or a job that ends early would leave what looks like
// a list that was given in memory.
void ClearUserPairListsThatAreReset(const OptionValues& given, const job::Lists& lists,
                                    Connection& db) {
  const auto is_reset = [&](const char* name) {
    return given.contains(name) && given.at(name).empty();
  };
  if (is_reset(kExcludePairsOption) && !lists.exclude_pairs)
    WriteUserPairList(db, kExcludePairsOption, {});
  if (is_reset(kKeepPairsOption) && !lists.keep_pairs) WriteUserPairList(db, kKeepPairsOption, {});
}

}  // namespace

OptionValues GivenAndResetOptionValues(const JobRequest& request) {
  OptionValues values = request.options;
  for (const std::string& name : request.reset) {
    if (request.options.contains(name)) Fail<OptionError>("{} is both given and reset", name);
    values[name] = OptionNamed(name).get({});
  }
  return values;
}

PipelineSettings ResolveAndStoreOptions(const JobRequest& request, Progress& progress,
                                        Connection& db) {
  const OptionValues stored = ReadCheckedOptions(db);
  OptionValues given = GivenAndResetOptionValues(request);
  // A list that adds to earlier pairs leaves their rule, by which later photos are paired.
  if (GivesPairsWithoutPairingRule(request) && (request.prune || !HasPlannedPairs(db)))
    given.emplace("pairs", kListPairingModeName);
  // A camera size belongs to the parameters that it came with, so new ones reset it.
  if (given.contains("camera-params")) given.emplace("camera-size", "");
  OptionValues values = given;
  values.insert(stored.begin(), stored.end());
  ApplyDefaultsOfFeatureType(request, stored, values);
  values.insert(request.stand_in.defaults.begin(), request.stand_in.defaults.end());
  PipelineSettings settings = ParseSettings(values);
  if (settings.extraction.features != FeatureType::kLearned) settings.extractor.clear();
  values = ValuesOf(settings);
  // The stand-in's image list names photos to add. If it were stored, --prune would remove all
  // others.
  if (request.stand_in.adds_photos) values["image-list"].clear();
  // A new list in memory replaces the stored one only when its names have been looked up.
  if (given.contains("image-list") && !request.lists.image_list) WriteListedPhotos(db, {});
  if (!request.lists.image_list) settings.photos.listed_names = ReadListedPhotos(db);
  ClearUserPairListsThatAreReset(given, request.lists, db);

  if (!given.contains("camera-params") && !settings.cameras.params.empty() &&
      settings.cameras.model !=
          ParseSettings({{"camera-model", stored.at("camera-model")}}).cameras.model) {
    Fail<OptionError>("camera-params must be given again, or reset, when the camera model changes");
  }
  if (settings.cameras.size && settings.cameras.params.empty())
    Fail<OptionError>("camera-size goes with --camera-params");
  for (const auto& [name, value] : values) {
    const OptionSpec& spec = OptionNamed(name);
    if (!spec.AppliesTo(settings.extraction.features)) {
      if (!request.options.contains(name)) continue;
      progress.Warning(fmt::format("--{} has no effect with --features {}", name,
                                   Name(settings.extraction.features)));
    } else if (stored.contains(name) && stored.at(name) != value &&
               (CommandTakesOptionGroup(Command::kExtract, spec.group) || HasPlannedPairs(db))) {
      progress.Notice(fmt::format(R"({} changes from "{}" to "{}", so {})", name, stored.at(name),
                                  value, DescribeEffectOfChanging(spec.group)));
    }
  }
  // The rule is stored once the list has proved good, or a typing error would leave a rule that
  // plans nothing.
  if (request.HasPairList()) values.erase("pairs");
  WriteOptions(db, values);
  return settings;
}

bool GivesPairsWithoutPairingRule(const JobRequest& request) {
  return (request.HasPairList() || !request.stand_in.match_list.empty() ||
          request.stand_in.transitive_iterations > 0) &&
         !GivenAndResetOptionValues(request).contains("pairs");
}

bool SetsAnyOptionInGroup(const JobRequest& request, OptionGroup group) {
  return std::ranges::any_of(GivenAndResetOptionValues(request), [&](const auto& entry) {
    return OptionNamed(entry.first).group == group;
  });
}

bool SetsIntrinsicsOptions(const JobRequest& request) {
  const OptionValues given = GivenAndResetOptionValues(request);
  return given.contains("camera-model") || given.contains("camera-params");
}

}  // namespace tiepoint
