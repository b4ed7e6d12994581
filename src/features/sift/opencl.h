#pragma once

#include <memory>

#include "features/extractor.h"

namespace tiepoint::sift {

// Makes SIFT's extractor for an OpenCL device. MakeExtractor() describes the arguments.
std::unique_ptr<Extractor> MakeOpenClExtractor(const FeatureOptions& options, int device,
                                               int threads);

}  // namespace tiepoint::sift
