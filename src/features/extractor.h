#pragma once

#include <memory>

#include "base/cpu.h"
#include "features/framing.h"
#include "tiepoint/device.h"
#include "tiepoint/features.h"
#include "tiepoint/image_view.h"
#include "tiepoint/options.h"

namespace tiepoint {

// Finds and describes the features of one image at a time. It reuses its scratch memory, so each
// thread needs its own.
class Extractor {
 public:
  virtual ~Extractor() = default;

  // Replaces `features` with those of the image, highest rank first. They depend on the arguments
  // and the options alone. Repeated calls with one image size and the same `features` allocate
  // nothing.
  void Extract(const ImageView& image, Features& features,
               const KeypointConstraints& constraints = {});

 private:
  // Does the work of Extract(), which has checked the image and the mask.
  virtual void ExtractFromValidatedImage(const ImageView& image,
                                         const KeypointConstraints& constraints,
                                         Features& features) = 0;
};

// Throws if the image has no pixels, or its rows overlap.
void RequireValidImage(const ImageView& image);

// Returns whether this build has code for the feature type on the back end.
bool CanExtract(FeatureType type, Backend backend);

// Makes an extractor for the device, or throws if the options are invalid or CanExtract() is false.
// On a GPU, `threads` only prepare the pixels. `set` applies to the CPU back end alone.
std::unique_ptr<Extractor> MakeExtractor(const FeatureOptions& options, Device device,
                                         int threads = 1,
                                         InstructionSet set = BestInstructionSet());

// Returns the angle at which a feature's own "down" is the scene's, by EXIF's orientation.
float UprightAngle(int orientation);

// Estimates the memory of one CPU extractor, for the largest 4:3 image that the options allow.
std::size_t CpuExtractorMemoryBytes(const FeatureOptions& options);

// Returns the width, in pixels of the full-size image, of one pixel of the working image in which
// features are found. It is 1 unless the options shrink the image.
double WorkingImageDownscaleFactor(const FeatureOptions& options, int width, int height);

}  // namespace tiepoint
