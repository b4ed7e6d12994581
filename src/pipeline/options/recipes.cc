#include "pipeline/options/recipes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tiepoint/error.h"

namespace tiepoint {
namespace {

using enum OptionGroup;

// Raise a stage's revision when a change to the code changes its results. It is only recorded:
// older results stay valid.
constexpr int kExtractionRevision = 1;
constexpr int kMatchingRevision = 1;
constexpr int kCalibrationRevision = 1;
constexpr int kVerificationRevision = 1;

nlohmann::json OptionsOf(const Settings& settings, FeatureType type,
                         std::initializer_list<OptionGroup> groups) {
  nlohmann::json options = nlohmann::json::object();
  for (const OptionSpec& spec : OptionTable()) {
    if (std::ranges::count(groups, spec.group) > 0 && spec.AppliesTo(type)) {
      options[std::string(spec.name)] = spec.get(settings);
    }
  }
  return options;
}

// Each in today's spelling. One that is newer than the recipe has its default.
std::optional<Settings> SettingsOf(const Recipe& recipe) {
  const auto options = nlohmann::json::parse(recipe.options, nullptr, false);
  if (!options.is_object()) return std::nullopt;
  Settings settings;
  try {
    for (const OptionSpec& spec : OptionTable()) {
      const auto value = options.find(spec.name);
      if (value != options.end() && value->is_string())
        spec.set(settings, value->get<std::string>());
    }
  } catch (const OptionError&) {
    return std::nullopt;
  }
  return settings;
}

}  // namespace

StageRecipe::StageRecipe(Connection& db, const Settings& settings, std::string_view stage,
                         int revision, std::initializer_list<OptionGroup> groups) {
  const nlohmann::json options = OptionsOf(settings, settings.extraction.features, groups);
  const Recipe today{std::string(stage), revision,
                     options.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)};
  const std::map<RecipeId, Recipe> stored = ReadRecipes(db);
  for (const auto& [id, recipe] : stored) {
    if (recipe.stage != stage) continue;
    const std::optional<Settings> then = SettingsOf(recipe);
    // A path that is not UTF-8 is equal only as it is stored.
    if (recipe.options == today.options ||
        (then && OptionsOf(*then, settings.extraction.features, groups) == options))
      accepted_.insert(id);
    if (recipe == today) id_ = id;
  }
  if (id_ == 0) {
    id_ = stored.empty() ? 1 : stored.rbegin()->first + 1;
    WriteRecipe(db, id_, today);
    accepted_.insert(id_);
  }
}

Recipes::Recipes(Connection& db, const Settings& settings)
    : extraction(db, settings, "extraction", kExtractionRevision, {kFeatures}),
      matching(db, settings, "matching", kMatchingRevision, {kMatching}),
      calibration(db, settings, "calibration", kCalibrationRevision,
                  {kPhotos, kFeatures, kPairing, kMatching, kVerification}),
      verification(db, settings, "verification", kVerificationRevision,
                   {kMatching, kVerification, kGuiding}) {}

}  // namespace tiepoint
