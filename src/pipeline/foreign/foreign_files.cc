#include "pipeline/foreign/foreign_files.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace tiepoint {
namespace {

std::unique_ptr<ImportFormatReader> OpenReader(const std::filesystem::path& folder,
                                               const std::string& format_name) {
  const ImportFormat& format = ImportFormatNamed(format_name);
  if (!std::filesystem::is_directory(folder)) Fail("{}: no such folder", folder.string());
  return format.open(folder);
}

}  // namespace

ForeignFeatureFiles::ForeignFeatureFiles(const std::filesystem::path& folder,
                                         const std::string& format, Progress& progress)
    : folder_(folder), reader_(OpenReader(folder, format)), image_names_(reader_->ImageNames()) {
  std::ranges::sort(image_names_, NaturalLess);
  for (const std::string& name : image_names_) {
    if (!IsSafeRelativePath(name))
      Fail("{}: \"{}\" is not a plain path within a folder", folder.string(), name);
    const ImportedImageFeatures features = reader_->Read(name);
    ImageFeatureInfo& image = images_[name];
    image.features_hash = HashOf(features.keypoints.values, features.descriptors);
    image.feature_count = features.keypoints.rows();
    image.stated_image_size = features.size;
    for (const Keypoint& point : ToKeypoints(features.keypoints)) {
      image.max_keypoint_x = std::max(image.max_keypoint_x, point.x);
      image.max_keypoint_y = std::max(image.max_keypoint_y, point.y);
    }
  }
  ValidateAndIndexPairs(progress);
  if (!best_occurrence_by_pair_.empty()) return;
  progress.Warning(fmt::format("{}: found no pairs in {}, so only features are imported",
                               folder.string(),
                               ImportFormatNamed(format).matches_file_description));
}

void ForeignFeatureFiles::ValidateAndIndexPairs(Progress& progress) {
  std::size_t number = 0;
  reader_->ForEachPair([&](const ImportedPairMatches& pair) {
    const auto checked_feature_count = [&](const std::string& name, std::uint32_t Match::* side) {
      if (!images_.contains(name))
        Fail("{}: there are no features for \"{}\"", pair.location_in_file, name);
      const std::size_t count = images_[name].feature_count;
      pair.RequireFeatureIndicesBelow(side, count);
      return count;
    };
    const std::size_t count = checked_feature_count(pair.first, &Match::first);
    checked_feature_count(pair.second, &Match::second);
    if (const std::size_t stated = pair.first_image_feature_count.value_or(count);
        stated != count) {
      Fail("{}: the matches are for {} features of {}, which has {}", pair.location_in_file, stated,
           pair.first, count);
    }
    ++number;
    if (pair.first == pair.second) return;
    PairOccurrence& kept = best_occurrence_by_pair_[std::minmax(pair.first, pair.second)];
    if (kept.number == 0 || pair.matches.size() > kept.match_count)
      kept = {number, pair.matches.size()};
  });
  if (number == best_occurrence_by_pair_.size()) return;
  progress.Notice(fmt::format(
      "ignored {} pair(s) of an image with itself, or listed again with no more matches",
      number - best_occurrence_by_pair_.size()));
}

void ForeignFeatureFiles::ForEachPair(const std::function<void(ImportedPairMatches)>& visit) const {
  std::size_t number = 0;
  reader_->ForEachPair([&](ImportedPairMatches pair) {
    ++number;
    if (pair.first != pair.second &&
        best_occurrence_by_pair_.at(std::minmax(pair.first, pair.second)).number == number) {
      visit(std::move(pair));
    }
  });
}

}  // namespace tiepoint
