#pragma once

#include <atomic>
#include <memory>

#include "base/cache.h"
#include "database/features.h"
#include "geometry/cameras/view.h"
#include "store/pair_inputs.h"
#include "store/reader.h"

namespace tiepoint {

// An image's keypoints in memory, with the hash of their stored form.
struct LoadedKeypoints {
  // They are converted from the stored form, so that a later job sees the same bits as the first.
  explicit LoadedKeypoints(const KeypointBlob& blob);

  std::vector<Keypoint> points;
  Hash hash;
  // This is false if any keypoint's scale is unknown, as with most learned features.
  bool have_scales;
};

// Keeps in host memory the features that a job used last, and reads the others when they are
// wanted. Any thread may use it, once the job has stored all of its new features.
class FeatureCache {
 public:
  FeatureCache(const Catalog& catalog, DatabaseReader& reader, std::size_t keypoint_bytes,
               std::size_t descriptor_bytes)
      : catalog_(catalog),
        reader_(reader),
        keypoints_(keypoint_bytes),
        descriptors_(descriptor_bytes) {}

  // Takes in features that were just stored, so that they need not be read back.
  void Put(ImageId id, std::shared_ptr<const LoadedKeypoints> keypoints,
           std::shared_ptr<const Descriptors> descriptors);

  std::shared_ptr<const LoadedKeypoints> KeypointsOf(ImageId id);

  // Returns the image's descriptors, and throws unless there is one for each keypoint.
  std::shared_ptr<const Descriptors> DescriptorsOf(ImageId id);

  // These free the keypoints and the descriptors. Any that are wanted later are read again.
  void ForgetKeypoints() { keypoints_.Clear(); }
  void ForgetDescriptors() { descriptors_.Clear(); }

  // Returns an image as geometry sees it. The pointer keeps the view's keypoints alive.
  std::shared_ptr<const View> ViewOf(const ViewInputs& inputs);

  // Does the same with the image's camera and background as the catalog has them.
  std::shared_ptr<const View> ViewOf(ImageId id) { return ViewOf(ViewInputsOf(catalog_, id)); }

 private:
  template <class Query>
  auto ReadStoredFeatures(const Query& query);

  const Catalog& catalog_;
  DatabaseReader& reader_;
  std::atomic<bool> has_waited_for_queued_writes_ = false;
  LruCache<ImageId, const LoadedKeypoints> keypoints_;
  LruCache<ImageId, const Descriptors> descriptors_;
};

}  // namespace tiepoint
