#pragma once

#include <map>
#include <string>

#include "pipeline/options/option_table.h"

namespace tiepoint {

// Raise this when a change to decoding or to the reading of tags corrects a result. Every photo is
// then read once more, and only those whose pixels come out otherwise are extracted again.
constexpr int kPhotoDecoderRevision = 2;

// Raise this when a change to the search for still backgrounds corrects a result.
constexpr int kBackgroundRevision = 1;

// Raise this when a change to the view-graph check corrects a result.
constexpr int kViewGraphRevision = 6;

// Raise this when a change to tracks or their selection gives other tie points.
constexpr int kPublishRevision = 1;

// Raise this when a change to alignment corrects its models.
constexpr int kAlignRevision = 7;

// Tells whether this is a recipe for verification with today's code.
bool IsCurrentVerificationRecipe(const Recipe& recipe);

// Tells whether this is a recipe for verification with the code of release 0.1, which believed a
// wrong EXIF focal length and a strong false pair.
bool IsKnownFaultyVerificationRecipe(const Recipe& recipe);

// Tells whether this is a recipe for extraction from a spherical photo.
bool IsSphericalExtractionRecipe(const Recipe& recipe);

// The id of today's recipe for each stage. A result that refers to another recipe is stale.
struct Recipes {
  // Finds the recipes for these settings, and stores those that are new.
  Recipes(Connection& db, const PipelineSettings& settings);

  // Tells whether the descriptors of two recipes for extraction can be matched with each other.
  bool AreComparable(RecipeId a, RecipeId b) const;

  RecipeId extraction;
  RecipeId matching;
  RecipeId calibration;
  RecipeId verification;
  // This is the recipe for verification of a pair that has had a second look.
  RecipeId second_look;
  RecipeId guided;
  // This is the recipe for extraction from a spherical photo.
  RecipeId spherical_extraction;

 private:
  // This has the feature type, normalisation and extractor of each recipe for extraction.
  std::map<RecipeId, std::string> descriptor_kind_by_recipe_;
};

}  // namespace tiepoint
