#pragma once

// The stored sparse model, and the record of the files that were written from it.

#include <map>
#include <string>

#include "base/hash.h"
#include "base/sparse_model.h"
#include "database/sqlite.h"

namespace tiepoint {

struct StoredModel {
  // Returns a hash of the model's values and inputs, which stands for the files that it gives.
  Hash VersionHash() const;

  // This numbers images and cameras by their ids.
  SparseModel model;
  // This is the digest of all that it was made from.
  Hash inputs = 0;
  // This counts the placed images whose photos could not be read for the points' colours.
  std::size_t uncoloured_images = 0;
  // This is the digest of the code and the options that made it, whatever the photos were.
  Hash method = 0;
};

// Returns the stored model if it was made from these inputs, and its rows are undamaged.
std::optional<StoredModel> ReadModelMadeFrom(Connection& db, Hash inputs);

// Returns the cameras, poses and frames of the stored model, whatever it was made from, and without
// its points. Nothing checks their values.
StoredModel ReadModelWithoutPoints(Connection& db);

// Replaces the stored model. Its points must have colours.
void WriteModel(Connection& db, const StoredModel& stored);

// Takes an image's pose and all points out of the stored model, since they would still tell where
// the photo was taken and what it shows. The other poses stay, and with them the frame.
void RemoveImageFromModel(Connection& db, std::int64_t image);

// The hashes of a model's files, by their paths within its folder.
using ModelFileHashes = std::map<std::string, Hash>;

// Returns the files of every model that was ever written from the database, by its VersionHash().
std::map<Hash, ModelFileHashes> ReadWrittenModelFiles(Connection& db);
void AddWrittenModelFiles(Connection& db, Hash version, const ModelFileHashes& files);

}  // namespace tiepoint
