// Pairing by the natural order of names. Each folder is a sequence of its own.

#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "pairing/rules/rule.h"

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

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }

std::string DigitsOf(std::string_view stem) {
  std::string digits;
  std::ranges::copy_if(stem, std::back_inserter(digits), IsDigit);
  return digits.empty() ? std::string(stem) : digits;
}

// How many letters all the texts begin with, short of a run of digits that goes on to differ.
std::size_t CommonStart(const std::vector<std::string>& texts) {
  std::string_view common = texts.front();
  for (const std::string& text : texts)
    common = {common.begin(), std::ranges::mismatch(common, text).in1};
  while (!common.empty() && IsDigit(common.back())) common.remove_suffix(1);
  return common.size();
}

// Less what names the camera: "7" for "GX01_7" and for "IMG_7_cam2", beside others like them.
std::vector<std::string> VaryingParts(std::vector<std::string> stems) {
  for (int side = 0; side < 2; ++side) {
    const std::size_t common = CommonStart(stems);
    for (std::string& stem : stems) std::ranges::reverse(stem.erase(0, common));
  }
  return stems;
}

// Each sequence's folder less its camera: "rig" for "rig/cam0", and for "rig/cam0/data" if all end
// so.
std::vector<fs::path> RigsOf(const Collection& images, const std::vector<Sequence>& sequences) {
  std::vector<fs::path> folders;
  folders.reserve(sequences.size());
  for (const Sequence& sequence : sequences)
    folders.push_back(fs::path(images.names[sequence.front()]).parent_path());
  for (bool end_alike = true; end_alike;) {
    const fs::path end = folders.front().filename();
    end_alike = !end.empty() &&
                std::ranges::count(folders, end, &fs::path::filename) == std::ssize(folders);
    for (fs::path& folder : folders) folder = folder.parent_path();
  }
  return folders;
}

// The frames that have one number in neighbouring folders, as those of a rig do.
void AddRigPairs(const Collection& images, const std::vector<Sequence>& sequences,
                 IndexPairs& pairs) {
  const std::vector<fs::path> rigs = RigsOf(images, sequences);
  std::map<std::pair<std::string, std::string>, Sequence> frames;
  for (std::size_t camera = 0; camera < sequences.size(); ++camera) {
    const Sequence& sequence = sequences[camera];
    std::vector<std::string> stems;
    stems.reserve(sequence.size());
    for (const std::size_t image : sequence) stems.push_back(fs::path(images.names[image]).stem());
    const std::vector<std::string> varying = stems.size() > 1 ? VaryingParts(stems) : stems;
    for (std::size_t i = 0; i < sequence.size(); ++i) {
      for (const std::string& frame : std::set{DigitsOf(stems[i]), DigitsOf(varying[i])})
        frames[{rigs[camera], frame}].push_back(sequence[i]);
    }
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

// Pairs each image with the places where a sequence sees the same again.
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

void WishByOrder(const Collection& images, const PairingOptions& options, Wishes& wishes) {
  AddPairsByOrder(images, options, wishes.pairs);
  if (options.loop_closure) AddLoopClosures(images, options, wishes.pairs);
}

RuleNeeds Needs(const PairingOptions& options) { return {.signatures = options.loop_closure}; }

}  // namespace

extern const PairingRule kSequentialRule{"sequential", WishByOrder, Needs};

}  // namespace tiepoint
