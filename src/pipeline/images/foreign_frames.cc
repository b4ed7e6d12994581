#include "pipeline/images/foreign_frames.h"

#include <algorithm>

#include "base/text.h"

namespace tiepoint {
namespace {

using PrefixByCamera = std::map<CameraId, std::string>;

// Returns the shortest prefixes that leave the names in each frame of several images equal, if
// there are any such prefixes.
PrefixByCamera InferPrefixesFromFrames(const std::vector<RigFrame>& frames,
                                       const Catalog& catalog) {
  PrefixByCamera prefixes;
  for (const RigFrame& frame : frames) {
    if (frame.images.size() < 2) continue;
    std::string_view suffix = catalog.images.at(frame.images.front()).name;
    for (const ImageId id : frame.images) {
      const std::string& name = catalog.images.at(id).name;
      while (!name.ends_with(suffix)) suffix.remove_prefix(1);
    }
    for (const ImageId id : frame.images) {
      const ImageRecord& image = catalog.images.at(id);
      const std::size_t length = image.name.size() - suffix.size();
      std::string& prefix = prefixes[image.camera];
      if (length > prefix.size()) prefix = image.name.substr(0, length);
    }
  }
  return prefixes;
}

std::optional<std::string> NameAfterPrefix(const ImageRecord& image,
                                           const PrefixByCamera& prefixes) {
  const auto prefix = prefixes.find(image.camera);
  if (prefix == prefixes.end() || !image.name.starts_with(prefix->second)) return std::nullopt;
  return image.name.substr(prefix->second.size());
}

void CompleteFramesOfRig(std::int64_t rig, const std::vector<RigFrame>& frames, Store& store) {
  const Catalog& catalog = store.catalog();
  const PrefixByCamera prefixes = InferPrefixesFromFrames(frames, catalog);
  std::map<std::string, std::vector<const RigFrame*>, decltype(&NaturalLess)> by_suffix(
      &NaturalLess);
  for (const RigFrame& frame : frames) {
    const ImageRecord& first = catalog.images.at(frame.images.front());
    const std::optional<std::string> suffix = NameAfterPrefix(first, prefixes);
    if (frame.images.size() == 1 && (!suffix || first.left_out)) continue;
    const auto has_suffix = [&](ImageId id) {
      return NameAfterPrefix(catalog.images.at(id), prefixes) == suffix;
    };
    if (!suffix || !std::ranges::all_of(frame.images, has_suffix)) return;
    by_suffix[*suffix].push_back(&frame);
  }
  for (const auto& [suffix, parts] : by_suffix) {
    const auto has_several_images = [](const RigFrame* part) { return part->images.size() > 1; };
    if (parts.size() < 2 || std::ranges::count_if(parts, has_several_images) > 1) continue;
    RigFrame whole{rig};
    for (const RigFrame* part : parts)
      std::ranges::copy(part->images, std::back_inserter(whole.images));
    store.PutFrame(std::move(whole));
  }
}

}  // namespace

void CompleteFramesOfForeignRigs(Store& store) {
  const std::map<CameraId, CameraRecord>& cameras = store.catalog().cameras;
  if (std::ranges::none_of(cameras, [](const auto& entry) { return entry.second.shares_rig; }))
    return;
  const RigsAndFrames stored = store.Rigs();
  std::map<std::int64_t, std::vector<RigFrame>> frames_by_rig;
  for (const auto& [id, frame] : stored.frames) {
    if (cameras.at(stored.rigs.at(frame.rig).reference_camera).shares_rig)
      frames_by_rig[frame.rig].push_back(frame);
  }
  for (const auto& [rig, frames] : frames_by_rig) CompleteFramesOfRig(rig, frames, store);
}

}  // namespace tiepoint
