#pragma once

// The stored options, and the recipes: the options and algorithm revision behind each result.

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "database/provenance.h"
#include "database/sqlite.h"

namespace tiepoint {

// Options by name, each value as text.
using OptionValues = std::map<std::string, std::string, std::less<>>;

// A stage's name, the revision of its algorithm, and the options that change its results.
struct Recipe {
  std::string stage;
  int revision = 0;
  // This is a JSON object.
  std::string options;

  bool operator==(const Recipe&) const = default;
};

// Tells whether the option's value is a path. Those are absolute here, and relative in the file.
bool IsPathOption(std::string_view name);

OptionValues ReadOptions(Connection& db);
void WriteOptions(Connection& db, const OptionValues& options);

std::map<RecipeId, Recipe> ReadRecipes(Connection& db);
void WriteRecipe(Connection& db, RecipeId id, const Recipe& recipe);

// Replaces the options and recipes of `to` with those of `from`.
void CopyOptionsAndRecipes(Connection& from, Connection& to);

// Returns the names of an image list that was given in memory, or none if there is no such list.
std::set<std::string> ReadListedPhotos(Connection& db);
void WriteListedPhotos(Connection& db, const std::set<std::string>& names);

std::string ReadPhotoFolder(Connection& db);
void WritePhotoFolder(Connection& db, const std::filesystem::path& folder);

// Returns the lowest id that an image can have if it was added after the last pair list or import.
// Such an image may be in no pair only because the list is older than it.
std::int64_t ReadFirstImageIdAddedAfterPairList(Connection& db);
void WriteFirstImageIdAddedAfterPairList(Connection& db, std::int64_t id);

// Returns the digest of the pairs as the last check of the view graph left them.
std::optional<Hash> ReadViewGraphDigest(Connection& db);
void WriteViewGraphDigest(Connection& db, Hash digest);

// Returns the digest of the pairs as the publish stage last left them. A trigger removes it when
// another program writes any geometry.
std::optional<Hash> ReadPublishDigest(Connection& db);
void WritePublishDigest(Connection& db, Hash digest);

}  // namespace tiepoint
