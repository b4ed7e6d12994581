#pragma once

// The table `tiepoint_meta` holds single values that concern the whole database, each by its name.

#include <cstdint>
#include <optional>
#include <string_view>

#include "database/sqlite.h"

namespace tiepoint {

inline std::optional<std::int64_t> ReadMetaInteger(Connection& db, std::string_view name) {
  return db.QueryInteger("SELECT value FROM tiepoint_meta WHERE name = ?", name);
}

// Stores an id or a hash, in the place of any earlier value of that name.
template <class Integer>
void WriteMetaInteger(Connection& db, std::string_view name, Integer value) {
  db.Run("REPLACE INTO tiepoint_meta (name, value) VALUES (?, ?)", name, value);
}

}  // namespace tiepoint
