#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "database/backgrounds.h"
#include "database/known_poses.h"
#include "database/pairs.h"
#include "database/user_pair_lists.h"

namespace tiepoint {

// A database's records of cameras, images and pairs, in memory and without their arrays.
struct Catalog {
  // Returns all images in natural name order.
  std::vector<ImageId> ImagesByName() const;

  // Returns the images that have features and are not left out, in natural name order.
  std::vector<ImageId> ImagesWithFeatures() const;

  // Returns the images that a mapper would get with a camera of another size than their photo's.
  std::vector<ImageId> ImagesWithMismatchedCameraSize() const;

  // Returns the names of these images, in the same order.
  std::vector<std::string> NamesOf(std::span<const ImageId> ids) const;

  // Finds the image with this name as it is, or else with its accents spelt otherwise.
  std::optional<ImageId> ImageNamed(const std::string& name) const;

  // Returns the pairs of each image that has any.
  std::map<ImageId, std::vector<ImagePair>> PairsByImage() const;

  // Tells whether either image of the pair is left out.
  bool IsLeftOut(ImagePair pair) const {
    return images.at(pair.first).left_out || images.at(pair.second).left_out;
  }

  // Tells whether both images of the pair have a row of keypoints.
  bool HasFeatures(ImagePair pair) const {
    return images.at(pair.first).feature_count && images.at(pair.second).feature_count;
  }

  // Tells whether the plan's first round has the pair. A plan without rounds has every pair there.
  bool IsInFirstPairingRound(ImagePair pair) const {
    return !first_pairing_round || std::ranges::binary_search(*first_pairing_round, pair);
  }

  // These two tell whether --exclude-pairs or --keep-pairs lists the pair.
  bool IsExcluded(ImagePair pair) const { return user_pair_lists.excluded.pairs.contains(pair); }
  bool IsKept(ImagePair pair) const { return user_pair_lists.kept.pairs.contains(pair); }

  // Erases the records of the pairs that have an image which is left out.
  void EraseLeftOutPairs();

  const CameraRecord& CameraRecordOf(ImageId image) const {
    return cameras.at(images.at(image).camera);
  }
  const Camera& CameraOf(ImageId image) const { return CameraRecordOf(image).camera; }

  std::map<CameraId, CameraRecord> cameras = {};
  std::map<ImageId, ImageRecord> images = {};
  std::map<ImagePair, PairRecord> pairs = {};
  KnownPosesByImage known_poses = {};
  BackgroundsByImage backgrounds = {};
  UserPairLists user_pair_lists = {};
  // These are the sorted pairs of the plan's first round, if the plan goes by appearance.
  std::optional<std::vector<ImagePair>> first_pairing_round = {};
  // These are the digests of the pairs as the view-graph check and the publish stage left them.
  // A digest that is not stored is 0.
  Hash view_graph_digest = 0;
  Hash publish_digest = 0;
  CameraId next_camera_id = 1;
  ImageId next_image_id = 1;
};

// Reads a database's records. Throws if an image's camera is missing or damaged.
Catalog ReadCatalog(Connection& db);

}  // namespace tiepoint
