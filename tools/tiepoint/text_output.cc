#include "text_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <ranges>

#include "base/feature_types.h"
#include "export/conventions.h"
#include "geometry/cameras/camera_model.h"
#include "labelled_lines.h"
#include "model_text.h"
#include "pipeline/info/wording.h"

namespace tiepoint::cli {
namespace {

std::string Describe(const CameraOverview& camera) {
  constexpr std::array kSources{"a guess", "from EXIF", "as given", "from the matches"};
  const std::string source =
      fmt::format(", focal length {}", kSources.at(static_cast<std::size_t>(camera.focal_source)));
  return fmt::format("{} {}x{} ({:.6g}){}, {}", camera.model, camera.camera.width,
                     camera.camera.height, fmt::join(camera.camera.params, ", "),
                     IsSpherical(camera.camera.model) ? "" : source,
                     CountWithNoun(camera.images, "image"));
}

void AddImageSummaryLines(const DatabaseOverview& overview, LabelledLines& lines) {
  std::vector<std::string> types;
  types.reserve(overview.images_by_feature_type.size());
  for (const auto& [type, count] : overview.images_by_feature_type) {
    types.push_back(count == overview.images ? std::string(Name(type))
                                             : fmt::format("{} in {}", Name(type), count));
  }
  lines.Add("Images", "{}, with {} features each on average{}{}", overview.images,
            overview.features / std::max<std::size_t>(overview.images, 1),
            types.empty() ? "" : fmt::format(" ({})", fmt::join(types, ", ")),
            overview.images_masked > 0 ? fmt::format("; {} masked", overview.images_masked) : "");
  if (overview.images_with_still_background > 0)
    lines.Add("Still", "the background of {} stays put, and is ignored",
              CountWithNoun(overview.images_with_still_background, "image"));
  if (!overview.images_without_features.empty())
    lines.Add("Blank", "no features in {}", JoinFirstFewNames(overview.images_without_features));
  if (!overview.images_mirrored_by_exif.empty())
    lines.Add("Mirrored", "shown flipped by EXIF, but used as stored: {}",
              JoinFirstFewNames(overview.images_mirrored_by_exif));
  if (!overview.left_out.empty())
    lines.Add("Left out", "kept until --prune: {}", JoinFirstFewNames(overview.left_out));
  std::vector<std::string> copies;
  std::ranges::transform(overview.duplicate_photo_sets, std::back_inserter(copies),
                         JoinFirstFewNames);
  lines.AddEach("Identical", copies);
  std::vector<std::string> cameras;
  std::ranges::transform(overview.cameras, std::back_inserter(cameras), Describe);
  lines.AddEach("Cameras", cameras);
}

void AddPublishedLine(const DatabaseOverview& overview, LabelledLines& lines) {
  if (overview.pairs_awaiting_publishing > 0) {
    lines.Add("Published", "{} of those inliers; {} must wait for the next `match` or `run`",
              overview.published_inliers,
              CountWithNoun(overview.pairs_awaiting_publishing, "pair"));
  } else if (overview.published_inliers < overview.verified_inliers) {
    lines.Add("Published", "{} of the {} inliers, as tie points; --tie-points 0 publishes all",
              overview.published_inliers, overview.verified_inliers);
  } else if (overview.verified_inliers > 0) {
    lines.Add("Published", "all {} inliers", overview.verified_inliers);
  }
}

void AddPairSummaryLines(const DatabaseOverview& overview, LabelledLines& lines) {
  if (overview.pairs_planned == 0) return;
  lines.Add("Pairs", "{} verified of {} matched{}, with {} inliers", overview.pairs_verified,
            overview.pairs_matched,
            overview.pairs_matched < overview.pairs_planned
                ? fmt::format(" ({} planned)", overview.pairs_planned)
                : "",
            overview.verified_inliers);
  AddPublishedLine(overview, lines);
  std::vector<std::string> reasons;
  reasons.reserve(overview.pairs_rejected.size());
  for (const auto& [outcome, count] : overview.pairs_rejected) {
    reasons.push_back(fmt::format("{}: {}", DisplayNameOf(outcome), count));
  }
  if (overview.pairs_outdated > 0)
    lines.Add("Outdated", "{}, until the next `match` or `run`",
              CountWithNoun(overview.pairs_outdated, "pair"));
  if (!reasons.empty()) lines.Add("Rejected", "{}", fmt::join(reasons, "; "));
  if (overview.pairs_disputed > 0)
    lines.Add("Disputed", "{} in conflict with others, but not clearly false",
              CountWithNoun(overview.pairs_disputed, "verified pair"));

  lines.Add("Groups", "{}", CountWithNoun(overview.connected_components.size(), "connected group"));
  if (overview.connected_components.size() > 1) {
    std::vector<std::string> groups;
    groups.reserve(overview.connected_components.size());
    for (const std::vector<std::string>& names : overview.connected_components) {
      groups.push_back(fmt::format("{} images: {}", names.size(), JoinFirstFewNames(names)));
    }
    lines.AddEach("", groups);
  }
  if (!overview.images_in_no_verified_pair.empty())
    lines.Add("Isolated", "{}", JoinFirstFewNames(overview.images_in_no_verified_pair));
}

void AddTrackLines(const DatabaseReport& report, LabelledLines& lines) {
  if (!report.tracks.statistics) return lines.Add("Tracks", "unknown: {}", report.tracks.error);
  const TrackStatistics& tracks = *report.tracks.statistics;
  if (tracks.tracks == 0) return;
  lines.Add("Tracks", "{}, with {} observations, or {:.1f} a track", tracks.tracks,
            tracks.observations, tracks.MeanLength());
  // Lengths are counted in the ranges 2, 3 to 4, 5 to 8, and so on.
  std::map<std::size_t, std::size_t> counts_by_longest;
  for (const auto& [length, count] : tracks.tracks_by_length)
    counts_by_longest[std::bit_ceil(length)] += count;
  std::vector<std::string> ranges;
  ranges.reserve(counts_by_longest.size());
  for (const auto& [longest, count] : counts_by_longest) {
    ranges.push_back(longest == 2 ? fmt::format("2 images: {}", count)
                                  : fmt::format("{} to {}: {}", longest / 2 + 1, longest, count));
  }
  lines.Add("Lengths", "{}", fmt::join(ranges, "; "));

  std::vector<std::pair<std::string, double>> images = report.coverage_by_name;
  std::ranges::stable_sort(images, {}, [](const auto& image) { return image.second; });
  std::vector<std::string> least_covered;
  for (const auto& [name, coverage] : images | std::views::take(kMaxItemsPrintedPerList))
    least_covered.push_back(fmt::format("{} {:.0f}%", name, 100 * coverage));
  lines.Add("Coverage", "{:.0f}% of the median image; least: {}",
            100 * images[images.size() / 2].second, fmt::join(least_covered, ", "));
}

void AddGpsAndRigLines(const DatabaseReport& report, LabelledLines& lines) {
  if (report.images_with_gps > 0) {
    lines.Add("GPS", "{} with a position{}", CountWithNoun(report.images_with_gps, "image"),
              report.images_with_gps_accuracy > 0
                  ? fmt::format(", {} with its accuracy", report.images_with_gps_accuracy)
                  : "");
  }
  std::vector<std::string> rigs;
  rigs.reserve(report.rigs.size());
  for (const auto& [id, rig, frames] : report.rigs) {
    const auto unknown = std::ranges::count_if(
        rig.other_cameras, [](const RigCamera& camera) { return !camera.cam_from_rig; });
    rigs.push_back(fmt::format(
        "{} cameras, {}; {}", rig.other_cameras.size() + 1, CountWithNoun(frames, "frame"),
        unknown == 0 ? "all poses in the rig are given"
                     : CountWithNoun(unknown, "pose") + " in the rig unknown"));
  }
  lines.AddEach("Rigs", rigs);
}

void AddPosePriorLines(const PosePrior& prior, LabelledLines& lines) {
  if (const std::optional<GpsFix>& fix = prior.position) {
    lines.Add("GPS", "latitude {:.8f}, longitude {:.8f}{}", fix->latitude_degrees,
              fix->longitude_degrees,
              fix->altitude_m ? fmt::format(", altitude {:.3f} m", *fix->altitude_m) : "");
  }
  if (prior.position_std_m)
    lines.Add("Accuracy", "{:.3g} m east, north and up", fmt::join(*prior.position_std_m, ", "));
  if (prior.gravity) lines.Add("Gravity", "{:.3f}", fmt::join(*prior.gravity, ", "));
}

// Lists how many matches the pair had at each step of matching and verification that it reached.
std::string DescribeMatchCounts(const PairRecord& record) {
  std::vector<std::string> steps;
  if (record.match_count) steps.push_back(CountWithNoun(*record.match_count, "match", "matches"));
  const PairMatchCounts& counts = record.counts;
  if (counts.on_overlay > 0) steps.push_back(fmt::format("{} on an overlay", counts.on_overlay));
  if (counts.coherent >= 0) steps.push_back(fmt::format("{} coherent", counts.coherent));
  if (counts.inliers >= 0) steps.push_back(CountWithNoun(counts.inliers, "inlier"));
  if (counts.guided >= 0) steps.push_back(fmt::format("{} after guided matching", counts.guided));
  if (record.selection_hash)
    steps.push_back(fmt::format("{} published", record.PublishedInlierCount()));
  return fmt::to_string(fmt::join(steps, ", "));
}

// Returns the pair's status, with the mark that the view graph or the user has put on it.
std::string DescribeStatus(const PairReport& pair) {
  return fmt::format("{}{}{}", StatusOf(pair), pair.record.is_disputed ? ", but disputed" : "",
                     pair.is_kept ? ", and in --keep-pairs" : "");
}

void AddTimeLine(double seconds, std::span<const StageTime> stages, LabelledLines& lines) {
  std::vector<std::string> times;
  for (const StageTime& stage : stages) {
    if (stage.Seconds() >= 0.005)
      times.push_back(fmt::format("{} {:.2f}", stage.name, stage.Seconds()));
  }
  lines.Add("Time", "{:.2f} s; by stage, some of which run at once: {}", seconds,
            fmt::join(times, ", "));
}

}  // namespace

std::string ToText(const JobSummary& summary) {
  LabelledLines lines;
  const JobWorkDone& work = summary.work;
  if (summary.shard) lines.Add("Shard", "{}/{}", summary.shard->index, summary.shard->count);
  AddImageSummaryLines(summary.overview, lines);
  if (work.pairs_pending > 0) {
    lines.Add("Next", "`match --shard` on {}, and `merge` again",
              CountWithNoun(work.pairs_pending, "pair"));
  } else if (!summary.shard) {
    AddPairSummaryLines(summary.overview, lines);
  }
  if (!work.skipped.empty()) lines.Add("Skipped", "{}", CountWithNoun(work.skipped.size(), "file"));
  if (work.other_files > 0)
    lines.Add("Ignored", "{}", CountWithNoun(work.other_files, "other file"));
  std::vector<std::string> links;
  links.reserve(work.passed_links.size());
  for (const SkippedFile& link : work.passed_links)
    links.push_back(fmt::format("{}: {}", link.name, link.cause));
  lines.AddEach("Links", links);
  if (work.images_renamed > 0)
    lines.Add("Renamed", "{}", CountWithNoun(work.images_renamed, "image"));
  if (work.images_pruned + work.pairs_pruned > 0) {
    lines.Add("Pruned", "{} and {}", CountWithNoun(work.images_pruned, "image"),
              CountWithNoun(work.pairs_pruned, "pair"));
  }
  if (work.images_imported + work.pairs_imported > 0) {
    lines.Add("Imported", "{} and {}", CountWithNoun(work.images_imported, "image"),
              CountWithNoun(work.pairs_imported, "pair"));
  }
  const std::size_t merged = work.images_merged + work.pairs_merged;
  if (merged > 0)
    lines.Add("Merged", "{} and {}", CountWithNoun(work.images_merged, "image"),
              CountWithNoun(work.pairs_merged, "pair"));
  if (work.pairs_pending > 0) return lines.text();
  if (summary.model) AddModelLines(*summary.model, lines);
  if (!work.StoredNewResults() && summary.model && summary.model->DidAnything()) {
    AddTimeLine(summary.seconds, summary.stages, lines);
    return lines.text();
  }
  if (!work.StoredNewResults()) {
    const bool tidied = work.images_renamed + work.images_pruned + work.pairs_pruned > 0;
    lines.Add("Done", "nothing{} was missing or out of date", tidied ? " else" : "");
    return lines.text();
  }
  if (work.pairs_published > 0 && work.images_extracted + work.pairs_checked == 0) {
    lines.Add("Done", "{} published", CountWithNoun(work.pairs_published, "pair"));
  } else {
    lines.Add("Done", "{} extracted, {} matched and {} checked{}",
              CountWithNoun(work.images_extracted, "image"),
              CountWithNoun(work.pairs_matched, "pair"), work.pairs_checked,
              work.device.empty() ? "" : " on " + work.device);
  }
  AddTimeLine(summary.seconds, summary.stages, lines);
  return lines.text();
}

std::string ToText(const AlignSummary& summary) {
  LabelledLines lines;
  AddModelLines(summary.model, lines);
  if (summary.model.DidAnything()) {
    AddTimeLine(summary.seconds, summary.stages, lines);
  } else {
    lines.Add("Done", "nothing was missing or out of date");
  }
  return lines.text();
}

std::string ToText(const LocalizeSummary& summary) {
  LabelledLines lines;
  for (const LocalizedPhoto& photo : summary.photos) AddLocalizationLines(photo, lines);
  return lines.text();
}

std::string ToText(const DatabaseReport& report) {
  LabelledLines lines;
  lines.Add("Photos", "{}", report.photo_folder);
  AddImageSummaryLines(report.overview, lines);
  AddGpsAndRigLines(report, lines);
  AddPairSummaryLines(report.overview, lines);
  AddTrackLines(report, lines);
  if (report.listed_photos > 0)
    lines.Add("Listed", "{}; --reset image-list takes all",
              CountWithNoun(report.listed_photos, "photo"));
  if (report.known_poses > 0) lines.Add("Poses", "{} known", report.known_poses);
  if (report.listed_to_exclude + report.listed_to_keep > 0)
    lines.Add("Lists", "{} to exclude, and {} to keep",
              CountWithNoun(report.listed_to_exclude, "pair"), report.listed_to_keep);
  std::vector<std::string> options;
  options.reserve(report.options.size());
  for (const auto& [name, value] : report.options)
    options.push_back(fmt::format("{} = {}", name, value));
  lines.AddEach("Options", options, options.size());
  return lines.text();
}

std::string ToText(const ImageReport& report) {
  LabelledLines lines;
  lines.Add("Image", "{}, with {} ({})", report.name, CountWithNoun(report.features, "feature"),
            report.feature_type ? Name(*report.feature_type) : "no descriptors");
  lines.Add("Camera", "{}", Describe(report.camera));
  AddPosePriorLines(report.prior, lines);
  if (report.tracks && report.tracks->observations > 0) {
    lines.Add("Tracks", "{}, of {:.1f} images on average, which cover {:.0f}% of this one",
              report.tracks->observations, report.tracks->mean_track_length,
              100 * report.tracks->coverage);
  }
  std::map<std::string_view, std::size_t> statuses;
  std::vector<std::string> pairs;
  for (const PairReport& pair : report.pairs) {
    ++statuses[StatusOf(pair)];
    pairs.push_back(fmt::format(
        "{}: {}{}", pair.second, DescribeStatus(pair),
        pair.record.match_count ? fmt::format(" ({})", DescribeMatchCounts(pair.record)) : ""));
  }
  std::vector<std::string> counts;
  counts.reserve(statuses.size());
  for (const auto& [status, count] : statuses)
    counts.push_back(fmt::format("{}: {}", status, count));
  lines.Add("Pairs", "{}", counts.empty() ? "none" : fmt::to_string(fmt::join(counts, "; ")));
  lines.AddEach("Best", pairs, 2 * kMaxItemsPrintedPerList);
  return lines.text();
}

std::string ToText(const PairReport& report) {
  LabelledLines lines;
  lines.Add("Pair", "{} ({}) and {} ({})", report.first,
            CountWithNoun(report.first_features, "feature"), report.second,
            CountWithNoun(report.second_features, "feature"));
  lines.Add("Outcome", "{}", DescribeStatus(report));
  if (report.record.match_count) lines.Add("Counts", "{}", DescribeMatchCounts(report.record));
  if (report.geometry.kind != PairKind::kNone)
    lines.Add("Kind", "{}", DisplayNameOf(report.geometry.kind));
  if (const std::optional<RelativePose>& pose = report.geometry.pose) {
    const double radians = 2 * std::acos(std::min(1.0, std::abs(pose->rotation[0])));
    lines.Add("Pose", "a rotation of {:.1f} degrees, and a translation along ({:.3f})",
              radians * 180 / std::numbers::pi, fmt::join(pose->translation, ", "));
  }
  return lines.text();
}

std::string ToText(const ExportSummary& summary) {
  const std::string done =
      fmt::format("Exported {} and {}.", CountWithNoun(summary.images, "image"),
                  CountWithNoun(summary.pairs, "verified pair"));
  if (summary.next_commands.empty()) return done + "\n";
  return fmt::format("{} Run next:\n\n  {}\n", done, fmt::join(summary.next_commands, "\n  "));
}

std::string ToText(const ReportSummary& summary) {
  LabelledLines lines;
  const ReconstructionVerdict& verdict = summary.verdict;
  lines.Add("Verdict", "{}", verdict.headline);
  for (const std::string& note : verdict.notes) lines.Add("", "{}", note);
  std::vector<std::string> unresolved;
  std::vector<std::string> resolved;
  for (const ConflictingPair& pair : verdict.conflicts) {
    (pair.is_resolved ? resolved : unresolved)
        .push_back(fmt::format("{} and {}: {}, with {}", pair.first, pair.second, pair.cause,
                               CountWithNoun(pair.inliers, "inlier")));
  }
  lines.AddEach("Conflicts", unresolved, 2 * kMaxItemsPrintedPerList);
  lines.AddEach("Rejected", resolved);
  if (const std::optional<ModelFigures>& model = verdict.model; model && model->mean_error_px) {
    lines.Add("Model", "{} of {} placed, {}, {:.2f} px mean error", model->placed,
              CountWithNoun(summary.images, "photo"), CountWithNoun(model->points, "point"),
              *model->mean_error_px);
  }
  std::vector<std::string> weak;
  weak.reserve(verdict.weak_photos.size());
  for (const auto& [name, cause, detail] : verdict.weak_photos)
    weak.push_back(fmt::format("{}: {}; {}", name, cause, detail));
  lines.AddEach("Weak", weak);
  lines.AddEach("Try", verdict.advice, verdict.advice.size());
  return lines.text();
}

std::string ToText(const DeviceList& list) {
  LabelledLines lines;
  for (const DeviceInfo& device : list.devices) lines.Add(device.name, "{}", device.description);
  if (!list.why_no_cuda.empty()) lines.Add("cuda", "none: {}", list.why_no_cuda);
  if (!list.why_no_opencl.empty()) lines.Add("opencl", "none: {}", list.why_no_opencl);
  return lines.text();
}

std::string NextCommandAfterRun(const std::filesystem::path& database) {
  // A name that starts with a dash would be taken for an option.
  const std::filesystem::path path = database.native().starts_with('-') ? "." / database : database;
  LabelledLines lines;
  lines.Add("Next", "tiepoint report {} {}", exports::ShellQuoted(path),
            exports::ShellQuoted(path.parent_path() / "report.html"));
  return lines.text();
}

}  // namespace tiepoint::cli
