#pragma once

// The extract stage: photos and feature options in, stored images with features out.

#include "pipeline/images/image_writer.h"
#include "pipeline/runtime/runtime.h"
#include "tiepoint/jobs.h"
#include "tiepoint/options.h"

namespace tiepoint {

struct ExtractStageInputs {
  // New images get their ids in the order of these.
  const std::vector<PhotoExtractionTask>& tasks;
  std::filesystem::path photo_folder;
  FeatureOptions options;
  RecipeId recipe;
  // This takes its place for the photos that get a spherical camera.
  RecipeId spherical_recipe = 0;
  ImageWriterOptions writer = {};
  // With this the new features also go into the store's cache, for matching to use next.
  bool caches_features = false;
  // This makes learned features. Without its function, a task for them is an error.
  job::LearnedExtractor extractor = {};
};

struct ExtractStageResult {
  std::size_t extracted_images = 0;
  std::vector<SkippedFile> skipped;
};

ExtractStageResult ExtractFeatures(const ExtractStageInputs& inputs, Store& store,
                                   Runtime& runtime);

}  // namespace tiepoint
