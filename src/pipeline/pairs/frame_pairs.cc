#include "pipeline/pairs/frame_pairs.h"

#include <algorithm>

#include "base/text.h"

namespace tiepoint {
namespace {

// A rig of more cameras has its frames paired only within themselves, since the pairs between two
// frames grow with the square of that number.
constexpr std::size_t kMaxCamerasToPairAcrossFrames = 16;

using ImagesOfFrame = std::vector<ImageId>;

// Returns a rig's frames in order. A frame may lack any camera, so it goes by what is left of an
// image's name without the beginning that all of that camera's names share.
std::vector<ImagesOfFrame> FramesInNameOrder(const std::vector<ImagesOfFrame>& frames,
                                             const Catalog& catalog) {
  std::map<CameraId, std::string_view> beginnings;
  for (const ImagesOfFrame& frame : frames) {
    for (const ImageId id : frame) {
      const ImageRecord& image = catalog.images.at(id);
      std::string_view& shared = beginnings.emplace(image.camera, image.name).first->second;
      while (!image.name.starts_with(shared)) shared.remove_suffix(1);
    }
  }
  std::multimap<std::string, const ImagesOfFrame*, decltype(&NaturalLess)> by_name(&NaturalLess);
  for (const ImagesOfFrame& frame : frames) {
    const auto name_of = [&](ImageId id) -> std::string_view { return catalog.images.at(id).name; };
    const ImageRecord& first = catalog.images.at(std::ranges::min(frame, NaturalLess, name_of));
    // Digits at the end of the shared beginning belong to the frame's number.
    const std::size_t start = beginnings.at(first.camera).find_last_not_of("0123456789") + 1;
    by_name.emplace(first.name.substr(start) + '/' + first.name, &frame);
  }
  std::vector<ImagesOfFrame> ordered;
  ordered.reserve(frames.size());
  for (const auto& [name, frame] : by_name) ordered.push_back(*frame);
  return ordered;
}

}  // namespace

std::vector<ImagePair> PairsAcrossRigCameras(const RigsAndFrames& rigs, const Catalog& catalog,
                                             int max_frame_offset) {
  std::map<std::int64_t, std::vector<ImagesOfFrame>> frames_by_rig;
  for (const auto& [id, frame] : rigs.frames) {
    if (rigs.rigs.at(frame.rig).other_cameras.empty()) continue;
    ImagesOfFrame images = frame.images;
    std::erase_if(images, [&](ImageId image) {
      return catalog.images.at(image).left_out || !catalog.images.at(image).feature_count;
    });
    if (!images.empty()) frames_by_rig[frame.rig].push_back(std::move(images));
  }
  std::vector<ImagePair> pairs;
  const auto pair_up = [&](const ImagesOfFrame& earlier, const ImagesOfFrame& later) {
    for (const ImageId a : earlier) {
      for (const ImageId b : later) {
        if (catalog.images.at(a).camera != catalog.images.at(b).camera)
          pairs.push_back(ImagePair::Of(a, b));
      }
    }
  };
  for (const auto& [rig, unordered] : frames_by_rig) {
    const std::vector<ImagesOfFrame> frames = FramesInNameOrder(unordered, catalog);
    const bool is_small = rigs.rigs.at(rig).other_cameras.size() < kMaxCamerasToPairAcrossFrames;
    const std::size_t max_offset = is_small ? max_frame_offset : 0;
    for (std::size_t i = 0; i < frames.size(); ++i) {
      pair_up(frames[i], frames[i]);
      for (std::size_t offset = 1; offset <= max_offset && i + offset < frames.size(); offset *= 2)
        pair_up(frames[i], frames[i + offset]);
    }
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

}  // namespace tiepoint
