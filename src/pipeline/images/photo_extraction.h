#pragma once

// What the extract stage does to one photo, on whichever of its threads.

#include <memory>
#include <string>

#include "image/pixels.h"
#include "pipeline/images/extract_stage.h"
#include "pipeline/images/extractor_pool.h"

namespace tiepoint {

// A decoded photo as its extractor takes it.
struct PreparedPhoto : DecodedPhoto {
  // Returns the memory that its pixels take.
  std::size_t SizeBytes() const;

  // This is empty unless the features are learned.
  ColourImage working_colours = {};
  // If this is true, the pixels, the opacity and the colours have margins beyond the seam.
  bool is_spherical = false;
};

// Gives a spherical photo its margins. For learned features it also decodes the photo's colours,
// within the memory that `colour_semaphore` allows.
PreparedPhoto PreparePhoto(DecodedPhoto decoded, const PhotoSource& source, bool is_spherical,
                           const FeatureOptions& options, MemorySemaphore& colour_semaphore);

struct ExtractedPhotoFeatures {
  NewImageFeatures features;
  std::shared_ptr<const LoadedKeypoints> keypoints;
};

// Finds the features of the photo with this name, and completes its origin with their provenance.
ExtractedPhotoFeatures ExtractPhotoFeatures(const PreparedPhoto& prepared, const std::string& name,
                                            const ExtractStageInputs& inputs,
                                            ExtractorPool& extractors);

}  // namespace tiepoint
