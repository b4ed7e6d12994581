#pragma once

// Prepares a photo for a caller's extractor, and brings its features into the photo's own frame.

#include "pipeline/images/photo_source.h"
#include "tiepoint/jobs.h"

namespace tiepoint {

// Returns the image that an extractor gets of a photo. It is shrunk to `max_image_size`, and turned
// upright by EXIF's orientation because few networks match a turned photo.
ColourImage UprightWorkingImageOf(const ColourImage& photo, int orientation,
                                  const FeatureOptions& options);

// Runs the extractor on the photo's working image. Returns the first `max_features` features that
// the photo's mask allows, in the photo's pixels. Throws if the extractor's result is unusable.
Features ExtractLearnedFeatures(const job::LearnedExtractor& extractor, const ColourImage& working,
                                const DecodedPhoto& photo, const FeatureOptions& options);

}  // namespace tiepoint
