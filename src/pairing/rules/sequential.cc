// The sequential rule. Each folder is a sequence of its own, in the natural order of its names, and
// the folders of a recording's chapters continue one another. An image is paired with:
//
// - the next few images of its sequence;
// - the images with its frame number in sibling folders, which are taken for the cameras of a rig;
// - with loop closure, the most similar images in other stretches of the sequences.

#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "pairing/rules/chapters.h"
#include "pairing/rules/rule.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// A frame is paired across at most this many following cameras of a rig, or the pairs would grow
// with the square of the number of folders.
constexpr std::size_t kMaxPairedCamerasPerRigFrame = 15;
// The number of similar images that a search for loop closures returns for each image.
constexpr int kLoopClosureCandidatesPerImage = 32;
// The number of separate stretches that each of the two searches for loop closures may pair an
// image with.
constexpr int kMaxLoopClosuresPerImageSearch = 2;

// The indices of one folder's images, in the natural order of their names.
using OrderedImageIndices = std::vector<std::size_t>;

std::vector<OrderedImageIndices> ImageSequencesByFolder(const ImageCollection& images) {
  std::map<std::string, OrderedImageIndices, decltype(&NaturalLess)> by_folder(&NaturalLess);
  for (std::size_t i = 0; i < images.size(); ++i)
    by_folder[fs::path(images.names[i]).parent_path()].push_back(i);
  std::vector<OrderedImageIndices> sequences;
  sequences.reserve(by_folder.size());
  for (auto& [folder, sequence] : by_folder) {
    std::ranges::sort(sequence, NaturalLess,
                      [&](std::size_t i) -> std::string_view { return images.names[i]; });
    sequences.push_back(std::move(sequence));
  }
  return sequences;
}

// Returns the folders' sequences, with each chapter's appended to that of the chapter before it.
std::vector<OrderedImageIndices> WithChaptersJoined(const ImageCollection& images,
                                                    std::vector<OrderedImageIndices> sequences) {
  std::map<Chapter, OrderedImageIndices*> chapters;
  for (OrderedImageIndices& sequence : sequences) {
    if (const auto chapter = ChapterOfFolder(fs::path(images.names[sequence[0]]).parent_path()))
      chapters.emplace(*chapter, &sequence);
  }
  for (auto& [chapter, sequence] : chapters) {
    const auto previous = chapters.find({chapter.series, chapter.number - 1});
    if (previous == chapters.end()) continue;
    previous->second->insert(previous->second->end(), sequence->begin(), sequence->end());
    sequence->clear();
    sequence = previous->second;
  }
  std::erase(sequences, OrderedImageIndices());
  return sequences;
}

// Returns the distances along a sequence at which images are paired.
std::set<std::size_t> SequentialPairOffsets(const PairingOptions& options, std::size_t images) {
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

// Returns the digits of a file's stem, which serve as its frame number, or the whole stem if it has
// none.
std::string DigitsOf(std::string_view stem) {
  std::string digits;
  std::ranges::copy_if(stem, std::back_inserter(digits), IsDigit);
  return digits.empty() ? std::string(stem) : digits;
}

// Returns the length of the prefix that all the texts share. Digits at its end are left out, since
// they may begin a number that goes on to differ.
std::size_t CommonPrefixLength(const std::vector<std::string>& texts) {
  std::string_view common = texts.front();
  for (const std::string& text : texts)
    common = {common.begin(), std::ranges::mismatch(common, text).in1};
  while (!common.empty() && IsDigit(common.back())) common.remove_suffix(1);
  return common.size();
}

// Strips the prefix and the suffix that all of a folder's stems share, which name the camera and
// not the frame. Among others like them, "GX01_7" and "IMG_7_cam2" both become "7".
std::vector<std::string> WithoutCommonPrefixAndSuffix(std::vector<std::string> stems) {
  // Reversing the stems after each pass makes the second pass strip the suffix, and restores their
  // order.
  for (int side = 0; side < 2; ++side) {
    const std::size_t common = CommonPrefixLength(stems);
    for (std::string& stem : stems) std::ranges::reverse(stem.erase(0, common));
  }
  return stems;
}

// Returns the folder of each sequence's rig. That is "rig" for "rig/cam0", and also for
// "rig/cam0/data" if all sequences end in "data".
std::vector<fs::path> RigFolderOfEachSequence(const ImageCollection& images,
                                              const std::vector<OrderedImageIndices>& sequences) {
  std::vector<fs::path> folders;
  folders.reserve(sequences.size());
  for (const OrderedImageIndices& sequence : sequences)
    folders.push_back(fs::path(images.names[sequence.front()]).parent_path());
  for (bool end_alike = true; end_alike;) {
    const fs::path end = folders.front().filename();
    end_alike = !end.empty() &&
                std::ranges::count(folders, end, &fs::path::filename) == std::ssize(folders);
    for (fs::path& folder : folders) folder = folder.parent_path();
  }
  return folders;
}

// Pairs the images that have the same frame number in different folders of one rig.
void AddRigPairs(const ImageCollection& images, const std::vector<OrderedImageIndices>& sequences,
                 ImageIndexPairs& pairs) {
  const std::vector<fs::path> rigs = RigFolderOfEachSequence(images, sequences);
  std::map<std::pair<std::string, std::string>, OrderedImageIndices> frames;
  for (std::size_t camera = 0; camera < sequences.size(); ++camera) {
    const OrderedImageIndices& sequence = sequences[camera];
    std::vector<std::string> stems;
    stems.reserve(sequence.size());
    for (const std::size_t image : sequence) stems.push_back(fs::path(images.names[image]).stem());
    const std::vector<std::string> varying =
        stems.size() > 1 ? WithoutCommonPrefixAndSuffix(stems) : stems;
    for (std::size_t i = 0; i < sequence.size(); ++i) {
      for (const std::string& frame : std::set{DigitsOf(stems[i]), DigitsOf(varying[i])})
        frames[{rigs[camera], frame}].push_back(sequence[i]);
    }
  }
  for (const auto& [frame, views] : frames) {
    for (std::size_t a = 0; a < views.size(); ++a) {
      for (std::size_t b = a + 1; b < std::min(views.size(), a + 1 + kMaxPairedCamerasPerRigFrame);
           ++b)
        pairs.push_back(SortedIndexPair(views[a], views[b]));
    }
  }
}

// Pairs an image with its best candidate from each of up to kMaxLoopClosuresPerImageSearch other
// visits to its scene. A candidate that is close in its sequence to the image, or to a better
// candidate, belongs to the same visit as that one.
void AddBestLoopClosurePairs(std::size_t image, const SimilarImageRanking& ranking,
                             const SimilarImageQuery& query, ImageIndexPairs& pairs) {
  std::vector<std::int64_t> seen{query.exclusion_keys[image]};
  int visits = 0;
  for (const SimilarImage& candidate : ranking) {
    const std::int64_t index = query.exclusion_keys[candidate.image];
    const bool is_new = std::ranges::all_of(seen, [&](std::int64_t other) {
      return std::abs(other - index) > 2 * query.max_excluded_key_distance;
    });
    seen.push_back(index);
    if (!is_new) continue;
    if (visits < kMaxLoopClosuresPerImageSearch)
      pairs.push_back(SortedIndexPair(image, candidate.image));
    ++visits;
  }
}

// Pairs each image with those that follow it in its sequence, and with the same frame of a rig's
// other cameras.
void AddSequentialAndRigPairs(const ImageCollection& images, const PairingOptions& options,
                              ImageIndexPairs& pairs) {
  const std::vector<OrderedImageIndices> sequences = ImageSequencesByFolder(images);
  const std::set<std::size_t> steps = SequentialPairOffsets(options, images.size());
  for (const OrderedImageIndices& sequence : WithChaptersJoined(images, sequences)) {
    for (std::size_t index = 0; index < sequence.size(); ++index) {
      for (const std::size_t step : steps) {
        if (index + step >= sequence.size()) break;
        pairs.push_back(SortedIndexPair(sequence[index], sequence[index + step]));
      }
    }
  }
  if (sequences.size() > 1) AddRigPairs(images, sequences, pairs);
}

// Pairs each image with similar images that are far from it in order, where a sequence returns to
// the same scene.
void AddLoopClosures(const ImageCollection& images, const PairingOptions& options,
                     ImageIndexPairs& pairs) {
  SimilarImageQuery query(images.size(), kLoopClosureCandidatesPerImage);
  query.max_excluded_key_distance =
      std::min<std::int64_t>(options.overlap, std::ssize(images.names));
  std::vector<std::size_t> key_frames;
  // The exclusion keys number the images along all sequences, with a gap between two sequences.
  std::int64_t index = 0;
  for (const OrderedImageIndices& sequence :
       WithChaptersJoined(images, ImageSequencesByFolder(images))) {
    for (std::size_t i = 0; i < sequence.size(); ++i) {
      query.exclusion_keys[sequence[i]] = index++;
      if (i % query.max_excluded_key_distance == 0) key_frames.push_back(sequence[i]);
    }
    index += 2 * query.max_excluded_key_distance;
  }
  std::ranges::sort(key_frames);
  // All images are searched, and then key frames alone. In a slow video an image's near neighbours
  // fill the first ranking, but cannot fill the second.
  for (const std::vector<std::size_t>& targets : {query.targets, key_frames}) {
    query.targets = targets;
    const std::vector<SimilarImageRanking> rankings = images.find_similar(query);
    for (std::size_t i = 0; i < images.size(); ++i)
      AddBestLoopClosurePairs(i, rankings[i], query, pairs);
  }
}

void ProposeSequentialPairs(const ImageCollection& images, const PairingOptions& options,
                            PairProposals& proposals) {
  AddSequentialAndRigPairs(images, options, proposals.pairs);
  if (options.loop_closure) AddLoopClosures(images, options, proposals.pairs);
}

PairingRuleNeeds SequentialRuleNeeds(const PairingOptions& options) {
  return {.signatures = options.loop_closure};
}

}  // namespace

extern const PairingRule kSequentialRule{"sequential", ProposeSequentialPairs, SequentialRuleNeeds};

}  // namespace tiepoint
