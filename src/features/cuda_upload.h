#pragma once

#include "gpu/cuda.h"
#include "tiepoint/image_view.h"

namespace tiepoint {

class PixelUploader {
 public:
  explicit PixelUploader(int threads);

  // Returns the copy on the device, which is complete once `stream` has reached this point.
  ImageView Upload(const ImageView& image, const gpu::Stream& stream);

 private:
  void UploadFromHost(const ImageView& image, const gpu::Stream& stream);

  int threads_;
  gpu::PinnedBuffer<std::uint8_t> host_pixels_;
  gpu::DeviceBuffer<std::uint8_t> pixels_;
};

}  // namespace tiepoint
