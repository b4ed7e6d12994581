#pragma once

// The changes that alignment makes to a database. It computes with no Store and no lock, so each of
// these opens the file, commits one transaction and closes the file again. They throw if it is
// read-only, full or in use.

#include <filesystem>
#include <optional>

#include "database/known_poses.h"
#include "database/model.h"
#include "database/settings.h"

namespace tiepoint {

// The settings that an alignment was given, where they differ from the stored ones. They go with
// the model, so that later commands find it current.
struct ChangedModelSettings {
  bool HasAny() const { return !options.empty() || known_poses; }

  OptionValues options = {};
  std::optional<KnownPosesByImage> known_poses = {};
};

// Replaces the stored model.
void CommitModel(const std::filesystem::path& database, const StoredModel& model,
                 const ChangedModelSettings& changed);

// Records the files that are written from the model with this VersionHash().
void CommitWrittenModelFiles(const std::filesystem::path& database, Hash version,
                             const ModelFileHashes& files);

}  // namespace tiepoint
