// The store's changes to cameras, images and features.

#include "database/frames.h"
#include "database/repairs.h"
#include "database/rigs.h"
#include "store/store.h"

namespace tiepoint {

CameraId Store::AddCamera(const CameraRecord& record) {
  const CameraId id = catalog_.next_camera_id++;
  PutCamera(id, record);
  return id;
}

void Store::PutCamera(CameraId id, const CameraRecord& record) {
  catalog_.cameras[id] = record;
  Write([id, record](Connection& db) { WriteCamera(db, id, record); });
}

void Store::SetCameraSharingKey(CameraId id, const std::string& sharing_key) {
  catalog_.cameras.at(id).sharing_key = sharing_key;
  Write([id, sharing_key](Connection& db) { WriteCameraSharingKey(db, id, sharing_key); });
}

void Store::RemoveCamera(CameraId id) {
  catalog_.cameras.erase(id);
  Write([id](Connection& db) { DeleteCamera(db, id); });
}

void Store::PutImage(ImageId id, const ImageRecord& record, const PositionUpdate& position) {
  catalog_.images.at(id) = record;
  Write([id, record, position](Connection& db) {
    WriteImage(db, id, record);
    UpdatePosition(db, id, position);
  });
}

ImageId Store::PutFeatures(std::optional<ImageId> id, ImageFeaturesUpdate change) {
  const ImageId image = id ? *id : catalog_.next_image_id++;
  const std::size_t count = change.keypoints.rows();
  change.record.feature_count = count;
  change.record.feature_type.reset();
  if (change.descriptors->size() == count) change.record.feature_type = change.descriptors->type();
  catalog_.images[image] = change.record;
  features_hashes_.Forget(image);
  for (const ImagePair pair : change.stale_pairs) catalog_.pairs[pair] = {};
  const std::size_t bytes = change.descriptors->bytes().size() + count * sizeof(Keypoint);
  Write(
      [image, change = std::move(change)](Connection& db) {
        for (const ImagePair pair : change.stale_pairs) ClearPairResults(db, pair);
        WriteImage(db, image, change.record);
        UpdatePosition(db, image, change.position);
        WriteFeatures(db, image, change.keypoints, *change.descriptors);
      },
      bytes, "extract");
  return image;
}

void Store::RenameImages(const std::map<ImageId, std::string>& names) {
  for (const auto& [id, name] : names) catalog_.images.at(id).name = name;
  Write([names](Connection& db) { tiepoint::RenameImages(db, names); });
}

std::size_t Store::RemoveImages(std::span<const ImageId> ids) {
  if (ids.empty()) return 0;
  const std::size_t pairs_before = catalog_.pairs.size();
  std::map<ImageId, std::vector<ImagePair>> pairs_by_image = catalog_.PairsByImage();
  for (const ImageId id : ids) {
    std::vector<ImagePair> pairs;
    for (const ImagePair pair : pairs_by_image[id]) {
      if (catalog_.pairs.erase(pair) > 0) pairs.push_back(pair);
    }
    catalog_.images.erase(id);
    catalog_.known_poses.erase(id);
    catalog_.backgrounds.erase(id);
    Write([id, pairs = std::move(pairs)](Connection& db) {
      for (const ImagePair pair : pairs) DeletePair(db, pair);
      DeleteImage(db, id);
    });
  }
  for (UserPairList* list : {&catalog_.user_pair_lists.excluded, &catalog_.user_pair_lists.kept}) {
    std::erase_if(list->pairs, [&](ImagePair pair) {
      return !catalog_.images.contains(pair.first) || !catalog_.images.contains(pair.second);
    });
  }
  return pairs_before - catalog_.pairs.size();
}

void Store::PutOwnRigs(std::vector<ConfiguredRig> rigs) {
  Write([rigs = std::move(rigs)](Connection& db) { WriteOwnRigs(db, rigs); });
}

void Store::PutFrame(RigFrame frame) {
  Write([frame = std::move(frame)](Connection& db) { WriteFrameOfImages(db, frame); });
}

void Store::DissolveForeignRig(std::int64_t id, const Rig& rig) {
  catalog_.cameras.at(rig.reference_camera).shares_rig = false;
  for (const RigCamera& other : rig.other_cameras)
    catalog_.cameras.at(other.camera).shares_rig = false;
  Write([id](Connection& db) { DissolveRig(db, id); });
}

void Store::PutKnownPoses(KnownPosesByImage poses) {
  if (poses == catalog_.known_poses) return;
  catalog_.known_poses = poses;
  Write([poses = std::move(poses)](Connection& db) { WriteKnownPoses(db, poses); });
}

void Store::PutBackgrounds(BackgroundsByImage backgrounds, Hash digest) {
  catalog_.backgrounds = backgrounds;
  Write([backgrounds = std::move(backgrounds), digest](Connection& db) {
    WriteBackgrounds(db, backgrounds, digest);
  });
}

void Store::PutListedPhotos(std::set<std::string> names) {
  Write([names = std::move(names)](Connection& db) { WriteListedPhotos(db, names); });
}

void Store::RemoveRowsOfDeletedImages() { Write(&DeleteRowsOfDeletedImages); }

}  // namespace tiepoint
