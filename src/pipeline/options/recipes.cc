#include "pipeline/options/recipes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tiepoint {
namespace {

using enum OptionGroup;

// Raise a stage's revision when a change to the code corrects its results. The next job then redoes
// those that earlier code stored.
constexpr int kExtractionRevision = 1;
constexpr int kMatchingRevision = 1;
constexpr int kCalibrationRevision = 6;
constexpr int kVerificationRevision = 6;
constexpr int kGuidedMatchingRevision = 2;

constexpr const char* kSphericalKey = "spherical";

// Returns the id of the recipe with the options of these groups, and stores it if it is new.
// `options` has anything else that the results depend on.
RecipeId FindOrAddRecipe(Connection& db, const PipelineSettings& settings, const char* stage,
                         int revision, std::initializer_list<OptionGroup> groups,
                         nlohmann::json options = nlohmann::json::object()) {
  for (const OptionSpec& spec : OptionTable()) {
    if (std::ranges::count(groups, spec.group) == 0 ||
        !spec.AppliesTo(settings.extraction.features)) {
      continue;
    }
    const std::string value = spec.get(settings);
    if (value == spec.value_omitted_from_recipes) continue;
    // Where a file lies changes no result, and may be private.
    options[std::string(spec.name)] =
        IsPathOption(spec.name) ? std::filesystem::path(value).filename().string() : value;
  }
  const Recipe today{
      stage, revision,
      options.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace)};
  const std::map<RecipeId, Recipe> stored = ReadRecipes(db);
  for (const auto& [id, recipe] : stored) {
    if (recipe == today) return id;
  }
  const RecipeId id = stored.empty() ? 1 : stored.rbegin()->first + 1;
  WriteRecipe(db, id, today);
  return id;
}

}  // namespace

bool IsCurrentVerificationRecipe(const Recipe& recipe) {
  return recipe.stage == "verification" && recipe.revision == kVerificationRevision;
}

bool IsKnownFaultyVerificationRecipe(const Recipe& recipe) {
  return recipe.stage == "verification" && recipe.revision < 2;
}

bool IsSphericalExtractionRecipe(const Recipe& recipe) {
  return nlohmann::json::parse(recipe.options, nullptr, /*allow_exceptions=*/false)
      .contains(kSphericalKey);
}

Recipes::Recipes(Connection& db, const PipelineSettings& settings)
    : extraction(FindOrAddRecipe(db, settings, "extraction", kExtractionRevision, {kFeatures})),
      matching(FindOrAddRecipe(db, settings, "matching", kMatchingRevision, {kMatching})),
      calibration(FindOrAddRecipe(db, settings, "calibration", kCalibrationRevision,
                                  {kPhotos, kFeatures, kPairing, kMatching, kVerification})),
      verification(FindOrAddRecipe(db, settings, "verification", kVerificationRevision,
                                   {kMatching, kVerification})),
      second_look(FindOrAddRecipe(db, settings, "verification", kVerificationRevision,
                                  {kMatching, kVerification, kSecondLook})),
      guided(FindOrAddRecipe(db, settings, "guided", kGuidedMatchingRevision,
                             {kMatching, kVerification, kGuiding})),
      spherical_extraction(FindOrAddRecipe(db, settings, "extraction", kExtractionRevision,
                                           {kFeatures}, {{kSphericalKey, true}})) {
  for (const auto& [id, recipe] : ReadRecipes(db)) {
    nlohmann::json options =
        nlohmann::json::parse(recipe.options, nullptr, /*allow_exceptions=*/false);
    if (recipe.stage == "extraction" && options.is_object())
      descriptor_kind_by_recipe_[id] = options["features"].dump() +
                                       options["normalization"].dump() +
                                       options["extractor"].dump();
  }
}

bool Recipes::AreComparable(RecipeId a, RecipeId b) const {
  // An imported image has no recipe, and nothing speaks against its descriptors.
  return !descriptor_kind_by_recipe_.contains(a) || !descriptor_kind_by_recipe_.contains(b) ||
         descriptor_kind_by_recipe_.at(a) == descriptor_kind_by_recipe_.at(b);
}

}  // namespace tiepoint
