#pragma once

#include <filesystem>
#include <string_view>

#include "database/features.h"
#include "database/schema.h"

namespace tiepoint {

// Reads features again for a caller that has closed its ReadModel. It loads no catalog, and so is
// quick to open. The database cannot be written while it lives, and it is for one thread at a time.
class FeatureReader {
 public:
  explicit FeatureReader(const std::filesystem::path& database)
      : db_(OpenDatabase(database, DatabaseAccess::kRead)) {}

  Features FeaturesOf(ImageId id) { return ReadFeatures(db_, id); }

  // Throws an Error that names the database and the cause.
  [[noreturn]] void Fail(std::string_view cause) const { db_.Fail(cause); }

 private:
  Connection db_;
};

}  // namespace tiepoint
