#pragma once

#include <initializer_list>
#include <set>
#include <string_view>

#include "pipeline/options/option_table.h"

namespace tiepoint {

// Tells which stored results of one stage were made with today's options.
class StageRecipe {
 public:
  // Stores today's recipe if it is new. `groups` are the options that the stage's results depend
  // on.
  StageRecipe(Connection& db, const Settings& settings, std::string_view stage, int revision,
              std::initializer_list<OptionGroup> groups);

  // For new results.
  RecipeId id() const { return id_; }

  // Results of an older algorithm revision stay valid.
  bool Accepts(RecipeId id) const { return accepted_.contains(id); }

 private:
  RecipeId id_ = 0;
  std::set<RecipeId> accepted_;
};

struct Recipes {
  Recipes(Connection& db, const Settings& settings);

  StageRecipe extraction;
  StageRecipe matching;
  StageRecipe calibration;
  StageRecipe verification;
};

}  // namespace tiepoint
