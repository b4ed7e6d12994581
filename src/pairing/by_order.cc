#include "pairing/by_order.h"

#include <boost/algorithm/string/erase.hpp>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kRigReach = 15;  // Folders; more than that would grow with their square.
constexpr int kLoopCandidates = 32;
constexpr int kLoopVisits = 2;

using Sequence = std::vector<std::size_t>;

std::vector<Sequence> SequencesOf(const Collection& images) {
  std::map<std::string, Sequence, decltype(&NaturalLess)> by_folder(&NaturalLess);
  for (std::size_t i = 0; i < images.size(); ++i)
    by_folder[fs::path(images.names[i]).parent_path()].push_back(i);
  std::vector<Sequence> sequences;
  sequences.reserve(by_folder.size());
  for (auto& [folder, sequence] : by_folder) {
    std::ranges::sort(sequence, NaturalLess,
                      [&](std::size_t i) -> std::string_view { return images.names[i]; });
    sequences.push_back(std::move(sequence));
  }
  return sequences;
}

std::set<std::size_t> Steps(const PairingOptions& options, std::size_t images) {
  std::set<std::size_t> steps;
  std::size_t doubled = 1;
  for (std::size_t step = 1; step <= std::min<std::size_t>(options.overlap, images); ++step) {
    steps.insert(step);
    if (options.power_of_two) steps.insert(doubled);
    if (doubled < images) doubled *= 2;
  }
  return steps;
}

// The same for "rig/cam0/7.jpg", "rig/left/left_7.png" and "rig/cam2/IMG_7_cam2.jpg".
std::pair<std::string, std::string> FrameOf(const fs::path& name) {
  const fs::path folder = name.parent_path();
  const std::string stem = name.stem();
  const std::string camera = folder.filename();
  const bool is_number = ParseNumber<std::size_t>(camera).has_value();
  std::string digits = is_number ? stem : boost::erase_first_copy(stem, camera);
  std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
  return {folder.parent_path(), digits.empty() ? stem : digits};
}

void AddRigPairs(const Collection& images, const std::vector<Sequence>& sequences,
                 IndexPairs& pairs) {
  std::map<std::pair<std::string, std::string>, Sequence> frames;
  for (const Sequence& sequence : sequences) {
    for (const std::size_t image : sequence) frames[FrameOf(images.names[image])].push_back(image);
  }
  for (const auto& [frame, views] : frames) {
    for (std::size_t a = 0; a < views.size(); ++a) {
      for (std::size_t b = a + 1; b < std::min(views.size(), a + 1 + kRigReach); ++b)
        pairs.push_back(PairOf(views[a], views[b]));
    }
  }
}

// A candidate close to the image in its sequence, or to a better candidate, is the same visit.
void AddBestVisits(std::size_t image, const Ranking& ranking, const SimilarQuery& query,
                   IndexPairs& pairs) {
  std::vector<std::int64_t> seen{query.places[image]};
  int visits = 0;
  for (const Similar& candidate : ranking) {
    const std::int64_t place = query.places[candidate.image];
    const bool is_new = std::ranges::all_of(
        seen, [&](std::int64_t other) { return std::abs(other - place) > 2 * query.gap; });
    seen.push_back(place);
    if (is_new && visits++ < kLoopVisits) pairs.push_back(PairOf(image, candidate.image));
  }
}

}  // namespace

void AddPairsByOrder(const Collection& images, const PairingOptions& options, IndexPairs& pairs) {
  const std::vector<Sequence> sequences = SequencesOf(images);
  const std::set<std::size_t> steps = Steps(options, images.size());
  for (const Sequence& sequence : sequences) {
    for (std::size_t place = 0; place < sequence.size(); ++place) {
      for (const std::size_t step : steps) {
        if (place + step >= sequence.size()) break;
        pairs.push_back(PairOf(sequence[place], sequence[place + step]));
      }
    }
  }
  if (sequences.size() > 1) AddRigPairs(images, sequences, pairs);
}

void AddLoopClosures(const Collection& images, const PairingOptions& options, IndexPairs& pairs) {
  SimilarQuery query(images.size(), kLoopCandidates);
  query.gap = std::min<std::int64_t>(options.overlap, std::ssize(images.names));
  std::vector<std::size_t> key_frames;
  std::int64_t place = 0;
  for (const Sequence& sequence : SequencesOf(images)) {
    for (std::size_t i = 0; i < sequence.size(); ++i) {
      query.places[sequence[i]] = place++;
      if (i % query.gap == 0) key_frames.push_back(sequence[i]);
    }
    place += 2 * query.gap;
  }
  std::ranges::sort(key_frames);
  // In a slow video an image's surroundings fill its candidates, but not those among key frames.
  for (const std::vector<std::size_t>& targets : {query.targets, key_frames}) {
    query.targets = targets;
    const std::vector<Ranking> rankings = images.find_similar(query);
    for (std::size_t i = 0; i < images.size(); ++i) AddBestVisits(i, rankings[i], query, pairs);
  }
}

}  // namespace tiepoint
