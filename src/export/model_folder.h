#pragma once

#include <filesystem>
#include <set>

#include "database/model.h"

namespace tiepoint {

// The model that a folder holds before a new one is written there: the files of COLMAP's formats in
// its subfolders 0, 1 and so on, up to the first that is missing and not needed. All other files
// are never touched.
class ModelFolder {
 public:
  // `written` has the files of the models that were written from the database, and the new model
  // has at least `new_pieces`. Throws if something other than a folder is in its way.
  ModelFolder(std::filesystem::path folder, std::map<Hash, ModelFileHashes> written,
              std::size_t new_pieces = 1);

  // Throws, unless `force` is true, if any file is not exactly as it was written from the database.
  void RequireReplaceable(bool force) const;

  // Tells whether the folder holds exactly the model of this version.
  bool Holds(Hash version) const;

  // Returns the paths of the model's files within the folder.
  std::set<std::filesystem::path> FileNames() const;

 private:
  std::filesystem::path folder_;
  std::map<Hash, ModelFileHashes> written_;
  ModelFileHashes present_;
};

}  // namespace tiepoint
