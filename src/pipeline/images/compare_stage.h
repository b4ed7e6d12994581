#pragma once

// The compare stage: photos and stored images in, the photos that need features out.

#include "pipeline/images/camera_chooser.h"
#include "pipeline/images/shoot_check.h"
#include "pipeline/options/recipes.h"
#include "store/result_status.h"

namespace tiepoint {

struct PhotoChangeDetectionInputs {
  std::span<const PhotoSource> photos;
  // The shoot check's inputs also say where the photos are, and whether they only add to the
  // others.
  ShootCheckInputs shoot;
  bool checks_same_shoot = true;
  const Recipes& recipes;
  RedoPolicy redo = {};
  // These decide which photos are spherical, and so need other features.
  CameraAssignmentRules cameras = {};
};

struct PhotoComparison {
  // These photos need features.
  std::vector<PhotoExtractionTask> tasks;
  // These photos no longer fit another program's features.
  std::vector<SkippedFile> skipped;
  std::size_t renamed_images = 0;
  ShootMatch shoot = ShootMatch::kSame;
};

// Compares the photos with the images, and follows those that were renamed. Throws, with nothing
// stored, if they are of another shoot, or if an option would cost another program's matches.
PhotoComparison ComparePhotos(const PhotoChangeDetectionInputs& inputs, Store& store,
                              Runtime& runtime);

}  // namespace tiepoint
