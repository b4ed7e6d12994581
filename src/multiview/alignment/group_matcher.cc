// Each search takes one image, its target, and the points of a few placed images, its sources. Only
// those images' descriptors are read, and they are dropped when the search ends.

#include "multiview/alignment/group_matcher.h"

#include <algorithm>
#include <map>

#include "base/openmp_for.h"
#include "multiview/alignment/guided_resection.h"
#include "multiview/alignment/nearby_points.h"

namespace tiepoint {
namespace {

// This is in pixels of the working image. It is wider than a point's tolerance, since a point's
// depth is rough until a distant image helps to fix it.
constexpr double kRadiusOfTrackExtension = 2 * kMaxReprojectionError;
constexpr std::size_t kSourcesOfUnplacedImage = 4;

// Returns an unplaced image's verified matches with the points, one for each point.
std::vector<PointMatch> SeedsOf(std::uint32_t image, std::span<const ScenePair> pairs,
                                const DescribedPoints& points, const ProjectionSearch& search) {
  std::map<Observation, std::uint32_t> appearances;
  for (std::uint32_t i = 0; i < points.appearances.size(); ++i)
    appearances[points.appearances[i].feature] = i;
  std::set<std::uint32_t> seeded;
  std::vector<PointMatch> seeds;
  for (const auto& [pair, pose, is_kept] : pairs) {
    if (pair.first != image && pair.second != image) continue;
    for (const Match match : pair.inliers) {
      const auto [source, feature] =
          pair.first == image ? std::pair(Observation{pair.second, match.second}, match.first)
                              : std::pair(Observation{pair.first, match.first}, match.second);
      const auto found = appearances.find(source);
      if (found != appearances.end() &&
          seeded.insert(points.appearances[found->second].point).second)
        seeds.push_back(search.MatchOf(found->second, feature));
    }
  }
  return seeds;
}

}  // namespace

struct GroupMatcher::Target {
  std::uint32_t image;
  std::vector<std::uint32_t> sources;
  // Each has a feature of a source, and then the index of the target's.
  std::vector<std::pair<Observation, std::uint32_t>> matches = {};
  std::optional<PoseHypothesis> resection = {};
};

GroupMatcher::GroupMatcher(ImageGroup& group, const PoseMatchingInputs& inputs,
                           const AlignmentRuntime& runtime)
    : group_(group), inputs_(inputs), runtime_(runtime), barred_(group.scene.images.size()) {
  const std::vector<std::uint32_t>& originals = group.original_images;
  for (const BarredPair& pair : inputs.barred_pairs) {
    const auto first = std::ranges::equal_range(originals, pair.first);
    const auto second = std::ranges::equal_range(originals, pair.second);
    if (first.empty() || second.empty()) continue;
    barred_[first.begin() - originals.begin()].push_back(second.begin() - originals.begin());
    barred_[second.begin() - originals.begin()].push_back(first.begin() - originals.begin());
    if (pair.may_look_alike) originals_with_look_alikes_.insert({pair.first, pair.second});
  }
  for (std::vector<std::uint32_t>& others : barred_) std::ranges::sort(others);
}

bool GroupMatcher::HasLookAlike(std::uint32_t original_image) const {
  return originals_with_look_alikes_.contains(original_image);
}

void GroupMatcher::ExtendTracks(const Reconstruction& piece,
                                std::span<const std::uint32_t> images) {
  if (images.empty()) return;
  const Bundle& bundle = piece.bundle;
  std::vector<std::vector<std::uint32_t>> sources =
      FindImagesWithSimilarViews(bundle, images, barred_, runtime_.threads);
  std::vector<Target> targets;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!sources[i].empty()) targets.push_back({images[i], std::move(sources[i])});
  }

  Search(piece, targets, [&](Target& target, const DescribedPoints&, ProjectionSearch& search) {
    const BundleImage& image = bundle.images[target.image];
    return search.FindBeyondChance(bundle.cameras[image.camera].camera, image.pose,
                                   kRadiusOfTrackExtension);
  });
}

std::vector<ResectedImage> GroupMatcher::ResectImages(
    const Reconstruction& piece, const std::function<bool(std::uint32_t)>& is_wanted) {
  std::vector<Target> targets = UnplacedTargets(piece);
  std::erase_if(targets, [&](const Target& target) { return !is_wanted(target.image); });
  const std::vector<bool> is_camera_in_use = piece.CamerasInUse();
  Search(
      piece, targets, [&](Target& target, const DescribedPoints& points, ProjectionSearch& search) {
        const std::uint32_t number = piece.bundle.images[target.image].camera;
        BundleCamera camera = piece.bundle.cameras[number];
        if (is_camera_in_use[number]) camera.free_intrinsics.clear();
        target.resection =
            ResectWithGuidance(camera, SeedsOf(target.image, group_.pairs, points, search), search);
        return target.resection ? target.resection->inliers : std::vector<PointMatch>();
      });
  std::vector<ResectedImage> resected;
  for (Target& target : targets) {
    if (target.resection) resected.push_back({target.image, std::move(*target.resection)});
  }
  return resected;
}

std::vector<GroupMatcher::Target> GroupMatcher::UnplacedTargets(const Reconstruction& piece) const {
  std::vector<const MatchedPair*> links;
  for (const ScenePair& pair : group_.pairs) {
    if (piece.IsPlaced(pair.matches.first) != piece.IsPlaced(pair.matches.second))
      links.push_back(&pair.matches);
  }
  std::ranges::stable_sort(links, std::greater(), &MatchedPair::unguided_count);
  std::map<std::uint32_t, std::vector<std::uint32_t>> sources;
  for (const MatchedPair* link : links) {
    const auto [source, image] = piece.IsPlaced(link->first) ? std::pair(link->first, link->second)
                                                             : std::pair(link->second, link->first);
    if (!HasLookAlike(group_.original_images[image]) &&
        sources[image].size() < kSourcesOfUnplacedImage)
      sources[image].push_back(source);
  }
  std::vector<Target> targets;
  targets.reserve(sources.size());
  for (auto& [image, its_sources] : sources) targets.push_back({image, std::move(its_sources)});
  return targets;
}

void GroupMatcher::Search(const Reconstruction& piece, std::span<Target> targets,
                          const FindMatches& find) {
  if (targets.empty()) return;
  runtime_.timeline.Time("project", [&] {
    std::vector<bool> is_source(group_.scene.images.size());
    for (const Target& target : targets) {
      for (const std::uint32_t source : target.sources) is_source[source] = true;
    }
    const NearbyPoints nearby(group_.scene, group_.pairs, piece, is_source, runtime_.threads);
    const DescriptorReader read_original = inputs_.open_descriptors();
    const auto read = [&](std::uint32_t image) {
      return read_original(group_.original_images[image]);
    };
    OpenMpParallelFor(targets.size(), runtime_.threads, [&](std::size_t i) {
      runtime_.ThrowIfStopped();
      Target& target = targets[i];
      Descriptors descriptors = read(target.image);
      if (descriptors.size() != group_.scene.images[target.image].keypoints.size()) return;
      std::vector<std::uint32_t> shunned = barred_[target.image];
      // A point that the target already shows needs no search.
      shunned.insert(std::ranges::lower_bound(shunned, target.image), target.image);
      const DescribedPoints points =
          nearby.Describe(target.sources, shunned, descriptors.type(), read);
      ProjectionSearch search(group_.scene, target.image, std::move(descriptors), points);
      for (const PointMatch& match : find(target, points, search)) {
        target.matches.emplace_back(points.appearances[match.point].feature,
                                    match.measurement.feature);
      }
    });
    AddMatchesToPairs(targets);
  });
}

// Images that had no pair get one of no strength.
void GroupMatcher::AddMatchesToPairs(std::span<const Target> targets) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, Matches> added;
  for (const Target& target : targets) {
    for (const auto& [source, feature] : target.matches) {
      added[std::minmax(source.image, target.image)].push_back(source.image < target.image
                                                                   ? Match{source.index, feature}
                                                                   : Match{feature, source.index});
    }
  }
  for (ScenePair& pair : group_.pairs) {
    Matches& inliers = pair.matches.inliers;
    if (const auto more = added.extract({pair.matches.first, pair.matches.second}))
      inliers.insert(inliers.end(), more.mapped().begin(), more.mapped().end());
  }
  for (auto& [images, matches] : added)
    group_.pairs.push_back({{images.first, images.second, std::move(matches), 0}});
}

}  // namespace tiepoint
