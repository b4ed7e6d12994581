#include "multiview/alignment/image_group.h"

#include <map>

#include "base/disjoint_sets.h"

namespace tiepoint {
namespace {

// Returns the group of some images, without its pairs.
ImageGroup GroupOfImages(const ImageGroup& whole, std::span<const std::size_t> images) {
  ImageGroup group;
  group.scene.policy = whole.scene.policy;
  group.scene.mounts = whole.scene.mounts;
  std::map<std::uint32_t, std::uint32_t> new_cameras;
  for (const std::size_t image : images) new_cameras[whole.scene.images[image].camera] = 0;
  for (auto& [camera, number] : new_cameras) {
    number = static_cast<std::uint32_t>(group.scene.cameras.size());
    group.scene.cameras.push_back(whole.scene.cameras[camera]);
    group.original_cameras.push_back(whole.original_cameras[camera]);
  }
  for (const std::size_t image : images) {
    SceneImage& added = group.scene.images.emplace_back(whole.scene.images[image]);
    added.camera = new_cameras[added.camera];
    group.original_images.push_back(whole.original_images[image]);
  }
  return group;
}

}  // namespace

std::vector<ImageGroup> SplitIntoConnectedGroups(ImageGroup whole) {
  const std::size_t image_count = whole.scene.images.size();
  DisjointSets connected(image_count);
  for (const ScenePair& pair : whole.pairs) connected.Join(pair.matches.first, pair.matches.second);
  std::optional<std::size_t> first_known;
  for (std::size_t image = 0; image < image_count; ++image) {
    if (!whole.scene.images[image].known_pose) continue;
    first_known = first_known.value_or(image);
    connected.Join(*first_known, image);
  }
  std::map<std::uint32_t, std::size_t> first_of_frame;
  for (std::size_t image = 0; image < image_count; ++image) {
    if (const std::optional<RigMembership>& member = whole.scene.images[image].rig)
      connected.Join(first_of_frame.emplace(member->frame, image).first->second, image);
  }
  std::vector<ImageGroup> groups;
  std::vector<std::size_t> group_of_image(image_count);
  std::vector<std::uint32_t> number_in_group(image_count);
  for (const std::vector<std::size_t>& images : connected.Sets()) {
    if (images.size() < 2) break;
    for (std::uint32_t i = 0; i < images.size(); ++i) {
      group_of_image[images[i]] = groups.size();
      number_in_group[images[i]] = i;
    }
    groups.push_back(GroupOfImages(whole, images));
  }
  for (ScenePair& pair : whole.pairs) {
    ImageGroup& group = groups[group_of_image[pair.matches.first]];
    pair.matches.first = number_in_group[pair.matches.first];
    pair.matches.second = number_in_group[pair.matches.second];
    group.pairs.push_back(std::move(pair));
  }
  return groups;
}

std::vector<ImageGroup> LeftoverGroups(const ImageGroup& group,
                                       const Reconstruction& reconstruction) {
  ImageGroup leftover{group.scene, {}, group.original_images, group.original_cameras};
  for (std::size_t image = 0; image < leftover.scene.images.size(); ++image) {
    leftover.scene.images[image].known_pose.reset();
    if (reconstruction.IsPlaced(image)) leftover.scene.images[image].rig.reset();
  }
  for (const ScenePair& pair : group.pairs) {
    if (!reconstruction.IsPlaced(pair.matches.first) &&
        !reconstruction.IsPlaced(pair.matches.second))
      leftover.pairs.push_back(pair);
  }
  return SplitIntoConnectedGroups(std::move(leftover));
}

}  // namespace tiepoint
