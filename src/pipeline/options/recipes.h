#pragma once

#include <map>
#include <set>
#include <string>

#include "pipeline/options/option_table.h"

namespace tiepoint {

// Raise this when a change to decoding or to the reading of EXIF corrects a result. Every photo is
// then read once more, and only those whose pixels come out otherwise are extracted again.
constexpr int kReadingRevision = 1;

// Raise this when a change to the view-graph check corrects a result.
constexpr int kViewGraphRevision = 2;

// Returns the recipes for verification whose code has since been corrected.
std::set<RecipeId> SupersededVerifications(Connection& db);

// The ids of today's recipes. A result that refers to another recipe is out of date.
struct Recipes {
  // Stores those that are new.
  Recipes(Connection& db, const Settings& settings);

  // Tells whether the descriptors of two recipes for extraction can be matched with each other.
  bool AreComparable(RecipeId a, RecipeId b) const;

  RecipeId extraction;
  RecipeId matching;
  RecipeId calibration;
  RecipeId verification;

 private:
  std::map<RecipeId, std::string> descriptor_kinds_;
};

}  // namespace tiepoint
