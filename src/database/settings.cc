#include "database/settings.h"

#include "database/meta.h"
#include "database/stored_path.h"

namespace tiepoint {

bool IsPathOption(std::string_view name) {
  return name == "image-list" || name == "masks" || name == "frames" || name == "poses" ||
         name == "exclude-pairs" || name == "keep-pairs" || name == "rig";
}

OptionValues ReadOptions(Connection& db) {
  OptionValues options;
  db.ForEach("SELECT name, value FROM tiepoint_options", [&](QueryRow& row) {
    const std::string name = row.Text();
    options[name] = IsPathOption(name) ? FromStoredPath(db, row.Text()).string() : row.Text();
  });
  return options;
}

void WriteOptions(Connection& db, const OptionValues& options) {
  for (const auto& [name, value] : options) {
    db.Run(R"(INSERT INTO tiepoint_options (name, value) VALUES (?1, ?2)
              ON CONFLICT (name) DO UPDATE SET value = ?2 WHERE value != ?2)",
           name, IsPathOption(name) ? ToStoredPath(db, value) : value);
  }
}

std::map<RecipeId, Recipe> ReadRecipes(Connection& db) {
  std::map<RecipeId, Recipe> recipes;
  db.ForEach("SELECT recipe_id, stage, revision, options FROM tiepoint_recipes",
             [&](QueryRow& row) {
               Recipe& recipe = recipes[row.Integer()];
               recipe = {row.Text(), row.As<int>(), row.Text()};
             });
  return recipes;
}

void WriteRecipe(Connection& db, RecipeId id, const Recipe& recipe) {
  db.Run("INSERT INTO tiepoint_recipes (recipe_id, stage, revision, options) VALUES (?, ?, ?, ?)",
         id, recipe.stage, recipe.revision, recipe.options);
}

void CopyOptionsAndRecipes(Connection& from, Connection& to) {
  to.Execute("DELETE FROM tiepoint_options; DELETE FROM tiepoint_recipes");
  WriteOptions(to, ReadOptions(from));
  for (const auto& [id, recipe] : ReadRecipes(from)) WriteRecipe(to, id, recipe);
}

std::set<std::string> ReadListedPhotos(Connection& db) {
  std::set<std::string> names;
  db.ForEach("SELECT name FROM tiepoint_listed_photos",
             [&](QueryRow& row) { names.insert(row.Text()); });
  return names;
}

void WriteListedPhotos(Connection& db, const std::set<std::string>& names) {
  if (names == ReadListedPhotos(db)) return;
  db.Execute("DELETE FROM tiepoint_listed_photos");
  for (const std::string& name : names)
    db.Run("INSERT INTO tiepoint_listed_photos VALUES (?)", name);
}

std::string ReadPhotoFolder(Connection& db) {
  std::string folder;
  db.ForEach("SELECT value FROM tiepoint_meta WHERE name = 'photo_folder'",
             [&](QueryRow& row) { folder = FromStoredPath(db, row.Text()); });
  return folder;
}

void WritePhotoFolder(Connection& db, const std::filesystem::path& folder) {
  db.Run(R"(INSERT INTO tiepoint_meta (name, value) VALUES ('photo_folder', ?1)
            ON CONFLICT (name) DO UPDATE SET value = ?1 WHERE value != ?1)",
         ToStoredPath(db, folder));
}

std::int64_t ReadFirstImageIdAddedAfterPairList(Connection& db) {
  return ReadMetaInteger(db, "first_unlisted_image").value_or(0);
}

void WriteFirstImageIdAddedAfterPairList(Connection& db, std::int64_t id) {
  if (ReadFirstImageIdAddedAfterPairList(db) == id) return;
  WriteMetaInteger(db, "first_unlisted_image", id);
}

std::optional<Hash> ReadViewGraphDigest(Connection& db) {
  return ReadMetaInteger(db, "view_graph_stamp");
}

void WriteViewGraphDigest(Connection& db, Hash digest) {
  WriteMetaInteger(db, "view_graph_stamp", digest);
}

std::optional<Hash> ReadPublishDigest(Connection& db) {
  return ReadMetaInteger(db, "publish_digest");
}

void WritePublishDigest(Connection& db, Hash digest) {
  WriteMetaInteger(db, "publish_digest", digest);
}

}  // namespace tiepoint
