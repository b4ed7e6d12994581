#pragma once

#include <memory>

#include "base/cpu.h"
#include "features/framing.h"
#include "tiepoint/device.h"
#include "tiepoint/features.h"
#include "tiepoint/image_view.h"
#include "tiepoint/options.h"

namespace tiepoint {

// Reuses its scratch memory: one per thread.
class Extractor {
 public:
  virtual ~Extractor() = default;

  // Replaces `features`, highest rank first. They depend on the arguments and the options alone.
  // Repeated calls with one image size and the same `features` allocate nothing.
  void Extract(const ImageView& image, Features& features, const Framing& framing = {});

 private:
  virtual void ExtractChecked(const ImageView& image, const Framing& framing,
                              Features& features) = 0;
};

bool CanExtract(FeatureType type, Backend backend);

// On a GPU, `threads` only prepare the pixels. `set` applies to the CPU back end.
std::unique_ptr<Extractor> MakeExtractor(const FeatureOptions& options, Device device,
                                         int threads = 1,
                                         InstructionSet set = BestInstructionSet());

// Roughly, for the CPU back end and the largest image that the options allow.
std::size_t ExtractorBytes(const FeatureOptions& options);

// How many pixels of a full-size image make one of the image in which features are found.
double DetectionPixelSize(const FeatureOptions& options, int width, int height);

}  // namespace tiepoint
