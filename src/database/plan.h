#pragma once

// What pairing by appearance keeps, so that a later job need not work it out again.

#include <functional>
#include <optional>
#include <vector>

#include "database/pairs.h"

namespace tiepoint {

struct StoredCodebook {
  Hash sample_hash = 0;  // Of the features that it was trained on.
  RecipeId extraction_recipe = 0;
  std::size_t images = 0;  // That the collection had then.
  std::vector<std::byte> data;
};

std::optional<StoredCodebook> ReadCodebook(Connection& db);
void WriteCodebook(Connection& db, const StoredCodebook& codebook);

// Calls `visit(image, inputs, bits)`.
void ForEachSignature(Connection& db, const std::function<void(ImageId, Hash, Blob)>& visit);
void WriteSignature(Connection& db, ImageId image, Hash inputs, Blob bits);

struct PlannedRound {
  Hash inputs = 0;
  std::vector<ImagePair> pairs;  // Sorted.
};

// Rounds count from 0.
std::optional<PlannedRound> ReadRound(Connection& db, int number);
void WriteRound(Connection& db, int number, const PlannedRound& round);
void DeleteRoundsFrom(Connection& db, int number);

}  // namespace tiepoint
