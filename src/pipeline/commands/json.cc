#include "pipeline/commands/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/feature_types.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/info/wording.h"

namespace tiepoint {
namespace {

using Json = nlohmann::ordered_json;

// Returns the JSON as indented ASCII text. JSON cannot hold a file name that is not UTF-8, so such
// bytes become U+FFFD. All but ASCII is escaped, because some of those characters steer a terminal.
std::string ToIndentedAsciiJson(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

// Turns words into a JSON key, with underscores. The keys are documented, so the words must stay.
std::string WordsToJsonKey(std::string_view words) {
  std::string key(words);
  std::ranges::replace_if(key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return key;
}

template <class T>
Json JsonValueOrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json CountOrNull(int count) { return count < 0 ? Json() : Json(count); }

Json JsonOf(const std::vector<SkippedFile>& files) {
  Json json = Json::array();
  for (const SkippedFile& file : files)
    json.push_back({{"name", file.name}, {"cause", file.cause}});
  return json;
}

Json JsonOf(const CameraOverview& camera) {
  return {{"id", camera.id},
          {"model", camera.model},
          {"width", camera.camera.width},
          {"height", camera.camera.height},
          {"params", camera.camera.params},
          {"focal_source", Name(camera.focal_source)},
          {"images", camera.images}};
}

Json JsonOf(const DatabaseOverview& overview) {
  Json json{{"images", overview.images},
            {"features", overview.features},
            {"images_by_feature_type", Json::object()},
            {"images_masked", overview.images_masked},
            {"images_with_still_background", overview.images_with_still_background},
            {"featureless", overview.images_without_features},
            {"mirrored", overview.images_mirrored_by_exif},
            {"identical", overview.duplicate_photo_sets},
            {"left_out", overview.left_out},
            {"cameras", Json::array()},
            {"pairs_planned", overview.pairs_planned},
            {"pairs_matched", overview.pairs_matched},
            {"pairs_verified", overview.pairs_verified},
            {"pairs_disputed", overview.pairs_disputed},
            {"pairs_outdated", overview.pairs_outdated},
            {"pairs_rejected", Json::object()},
            {"verified_inliers", overview.verified_inliers},
            {"inliers", overview.published_inliers},
            {"groups", overview.connected_components},
            {"isolated", overview.images_in_no_verified_pair}};
  for (const auto& [type, count] : overview.images_by_feature_type)
    json["images_by_feature_type"][std::string(Name(type))] = count;
  for (const CameraOverview& camera : overview.cameras) json["cameras"].push_back(JsonOf(camera));
  for (const auto& [outcome, count] : overview.pairs_rejected) {
    json["pairs_rejected"][WordsToJsonKey(DisplayNameOf(outcome))] = count;
  }
  return json;
}

Json JsonOf(const RigOverview& overview) {
  Json json{{"id", overview.id},
            {"reference_camera", overview.rig.reference_camera},
            {"other_cameras", Json::array()},
            {"frames", overview.frames}};
  for (const auto& [camera, pose] : overview.rig.other_cameras) {
    json["other_cameras"].push_back({{"id", camera},
                                     {"qvec", pose ? Json(pose->rotation) : Json()},
                                     {"tvec", pose ? Json(pose->translation) : Json()}});
  }
  return json;
}

Json GpsJsonOf(const PosePrior& prior) {
  if (!prior.position) return {};
  return {{"latitude", prior.position->latitude_degrees},
          {"longitude", prior.position->longitude_degrees},
          {"altitude", JsonValueOrNull(prior.position->altitude_m)},
          {"std_m", JsonValueOrNull(prior.position_std_m)}};
}

Json JsonOf(const PairReport& pair) {
  const PairMatchCounts& counts = pair.record.counts;
  const std::optional<int> verified = pair.record.InlierCount();
  return {{"first", pair.first},
          {"second", pair.second},
          {"outcome", WordsToJsonKey(StatusOf(pair))},
          {"disputed", pair.record.is_disputed},
          {"kept", pair.is_kept},
          {"features", {pair.first_features, pair.second_features}},
          {"matches", JsonValueOrNull(pair.record.match_count)},
          {"on_overlay", CountOrNull(counts.on_overlay)},
          {"coherent", CountOrNull(counts.coherent)},
          {"unguided_inliers", CountOrNull(counts.inliers)},
          {"guided_inliers", CountOrNull(counts.guided)},
          {"verified_inliers", JsonValueOrNull(verified)},
          {"inliers", verified ? Json(pair.record.PublishedInlierCount()) : Json()}};
}

Json JsonOf(const TrackStatistics& tracks) {
  Json json{{"count", tracks.tracks},
            {"observations", tracks.observations},
            {"mean_length", tracks.MeanLength()},
            {"lengths", Json::array()}};
  for (const auto& [length, count] : tracks.tracks_by_length)
    json["lengths"].push_back({{"length", length}, {"count", count}});
  return json;
}

Json JsonOf(const std::vector<StageTime>& stages) {
  Json json = Json::object();
  for (const StageTime& stage : stages) {
    json[stage.name] = {{"begin_seconds", stage.begin_seconds},
                        {"end_seconds", stage.end_seconds},
                        {"busy_seconds", stage.busy_seconds},
                        {"waiting_seconds", stage.waiting_seconds}};
  }
  return json;
}

Json JsonOf(const GpsFitSummary& gps) {
  Json json{{"latitude", gps.origin.latitude_degrees},
            {"longitude", gps.origin.longitude_degrees},
            {"altitude", JsonValueOrNull(gps.origin.altitude_m)},
            {"median_residual_m", gps.median_residual_m},
            {"max_residual_m", gps.max_residual_m},
            {"residuals", Json::array()}};
  for (const auto& [name, offset] : gps.residuals)
    json["residuals"].push_back({{"name", name}, {"offset_m", offset}});
  return json;
}

Json JsonOf(const PositionsSummary& positions) {
  Json json{{"median_residual", positions.median_residual},
            {"max_residual", positions.max_residual},
            {"residuals", Json::array()}};
  for (const auto& [name, offset, is_outlier] : positions.residuals)
    json["residuals"].push_back({{"name", name}, {"offset", offset}, {"outlier", is_outlier}});
  return json;
}

std::string_view JsonNameOfFrame(const PieceSummary& piece) {
  if (piece.frame_source == FrameSource::kKnownPoses) return "poses";
  if (piece.frame_source == FrameSource::kKnownPositions) return "positions";
  if (piece.gps) return "gps";
  return piece.frame_source == FrameSource::kRig ? "rig" : "arbitrary";
}

Json JsonOf(const Camera& camera) {
  return {{"model", Name(camera.model)},
          {"width", camera.width},
          {"height", camera.height},
          {"params", camera.params}};
}

Json JsonOf(const LocalizedPhoto& photo) {
  const Localization result = photo.result.value_or(Localization());
  const std::optional<AbsolutePose>& pose = result.pose;
  return {{"name", photo.name},
          {"qvec", pose ? Json(pose->rotation) : Json()},
          {"tvec", pose ? Json(pose->translation) : Json()},
          {"inliers", pose ? Json(result.inlier_points.size()) : Json()},
          {"camera", result.camera ? JsonOf(*result.camera) : Json()},
          {"camera_estimated", pose ? Json(result.is_camera_estimated) : Json()},
          {"outcome", photo.result ? WordsToJsonKey(DisplayNameOf(result.outcome)) : "skipped"},
          {"reason",
           TextOrNull(photo.result ? std::string(ExplanationOf(result.outcome)) : photo.cause)},
          {"seconds", photo.seconds}};
}

Json JsonOf(const RigSummary& rig) {
  Json json{{"id", rig.id},
            {"frames", rig.frames},
            {"scale", rig.scale ? Json(*rig.scale) : Json()},
            {"cameras", Json::array()}};
  for (const RigSummary::Mount& mount : rig.mounts) {
    json["cameras"].push_back({{"id", mount.camera},
                               {"qvec", mount.cam_from_rig.rotation},
                               {"tvec", mount.cam_from_rig.translation},
                               {"as_given", mount.is_as_given}});
  }
  return json;
}

Json JsonOf(const PieceSummary& piece) {
  Json json{{"names", piece.names},
            {"points", piece.points},
            {"observations", piece.observations},
            {"mean_track_length", piece.MeanTrackLength()},
            {"mean_error_px", piece.mean_error_px},
            {"cameras", Json::array()},
            {"frame", JsonNameOfFrame(piece)},
            {"gps", piece.gps ? JsonOf(*piece.gps) : Json()},
            {"positions", piece.positions ? JsonOf(*piece.positions) : Json()},
            {"unconfirmed", piece.unconfirmed},
            {"rigs", Json::array()},
            {"loose", piece.loose}};
  for (const RigSummary& rig : piece.rigs) json["rigs"].push_back(JsonOf(rig));
  for (const RefinedCamera& camera : piece.cameras)
    json["cameras"].push_back({{"id", camera.camera}, {"params", camera.params}});
  return json;
}

Json JsonOf(const ModelSummary& model) {
  Json json{{"folder", model.folder.string()}, {"aligned", model.was_aligned},
            {"written", model.was_written},    {"placed", model.CountPlaced()},
            {"pieces", Json::array()},         {"unplaced", Json::array()}};
  for (const PieceSummary& piece : model.pieces) json["pieces"].push_back(JsonOf(piece));
  for (const auto& [name, reason] : model.unplaced)
    json["unplaced"].push_back({{"name", name}, {"reason", WordsToJsonKey(DisplayNameOf(reason))}});
  return json;
}

}  // namespace

std::string ToJson(const JobSummary& summary) {
  const JobWorkDone& work = summary.work;
  Json json = JsonOf(summary.overview);
  json["device"] = TextOrNull(work.device);
  json["done"] = {
      {"images_extracted", work.images_extracted}, {"images_renamed", work.images_renamed},
      {"images_pruned", work.images_pruned},       {"pairs_pruned", work.pairs_pruned},
      {"images_imported", work.images_imported},   {"pairs_imported", work.pairs_imported},
      {"images_merged", work.images_merged},       {"pairs_merged", work.pairs_merged},
      {"pairs_matched", work.pairs_matched},       {"pairs_checked", work.pairs_checked},
      {"pairs_published", work.pairs_published}};
  json["pairs_pending"] = work.pairs_pending;
  json["skipped"] = JsonOf(work.skipped);
  json["passed_links"] = JsonOf(work.passed_links);
  json["missing"] = work.images_with_missing_photos;
  json["other_files"] = work.other_files;
  json["model"] = summary.model ? JsonOf(*summary.model) : Json();
  json["seconds"] = summary.seconds;
  json["stages"] = JsonOf(summary.stages);
  return ToIndentedAsciiJson(json);
}

std::string ToJson(const AlignSummary& summary) {
  return ToIndentedAsciiJson({{"images", summary.model.images},
                              {"pairs_verified", summary.model.pairs},
                              {"model", JsonOf(summary.model)},
                              {"seconds", summary.seconds},
                              {"stages", JsonOf(summary.stages)}});
}

std::string ToJson(const LocalizeSummary& summary) {
  Json json{{"photos", Json::array()},
            {"images", summary.images},
            {"device", summary.device},
            {"seconds", summary.seconds}};
  for (const LocalizedPhoto& photo : summary.photos) json["photos"].push_back(JsonOf(photo));
  return ToIndentedAsciiJson(json);
}

std::string ToJson(const DatabaseReport& report) {
  Json json = JsonOf(report.overview);
  json["tracks"] = report.tracks.statistics ? JsonOf(*report.tracks.statistics) : Json();
  json["coverage"] = Json::array();
  for (const auto& [name, coverage] : report.coverage_by_name)
    json["coverage"].push_back({{"name", name}, {"coverage", coverage}});
  json["photo_folder"] = TextOrNull(report.photo_folder);
  json["listed_photos"] = report.listed_photos;
  json["known_poses"] = report.known_poses;
  json["listed_to_exclude"] = report.listed_to_exclude;
  json["listed_to_keep"] = report.listed_to_keep;
  json["images_with_gps"] = report.images_with_gps;
  json["images_with_gps_accuracy"] = report.images_with_gps_accuracy;
  json["rigs"] = Json::array();
  for (const RigOverview& rig : report.rigs) json["rigs"].push_back(JsonOf(rig));
  json["options"] = report.options;
  return ToIndentedAsciiJson(json);
}

std::string ToJson(const ImageReport& report) {
  const std::optional<ImageTrackStatistics>& tracks = report.tracks;
  Json json{{"name", report.name},
            {"features", report.features},
            {"feature_type", report.feature_type ? Json(Name(*report.feature_type)) : Json()},
            {"camera", JsonOf(report.camera)},
            {"gps", GpsJsonOf(report.prior)},
            {"gravity", JsonValueOrNull(report.prior.gravity)},
            {"observations", tracks ? Json(tracks->observations) : Json()},
            {"mean_track_length", tracks ? Json(tracks->mean_track_length) : Json()},
            {"coverage", tracks ? Json(tracks->coverage) : Json()},
            {"pairs", Json::array()}};
  for (const PairReport& pair : report.pairs) json["pairs"].push_back(JsonOf(pair));
  return ToIndentedAsciiJson(json);
}

std::string ToJson(const PairReport& report) {
  const TwoViewGeometry& geometry = report.geometry;
  Json json = JsonOf(report);
  json["kind"] = WordsToJsonKey(DisplayNameOf(geometry.kind));
  json["fundamental"] = JsonValueOrNull(geometry.fundamental);
  json["essential"] = JsonValueOrNull(geometry.essential);
  json["homography"] = JsonValueOrNull(geometry.homography);
  json["rotation"] = geometry.pose ? Json(geometry.pose->rotation) : Json();
  json["translation"] = geometry.pose ? Json(geometry.pose->translation) : Json();
  return ToIndentedAsciiJson(json);
}

std::string ToJson(const ExportSummary& summary) {
  return ToIndentedAsciiJson({{"images", summary.images},
                              {"pairs_verified", summary.pairs},
                              {"next_commands", summary.next_commands}});
}

std::string ToJson(const ReportSummary& summary) {
  const ReconstructionVerdict& verdict = summary.verdict;
  const std::optional<ModelFigures>& model = verdict.model;
  Json json{{"images", summary.images},
            {"pairs_verified", summary.pairs_verified},
            {"outlook", verdict.outlook},
            {"headline", verdict.headline},
            {"conflicts", Json::array()},
            {"placed", model ? Json(model->placed) : Json()},
            {"pieces", verdict.piece_sizes},
            {"points", model ? Json(model->points) : Json()},
            {"mean_error_px", model ? JsonValueOrNull(model->mean_error_px) : Json()},
            {"colmap_starts", JsonValueOrNull(verdict.colmap_starts)},
            {"notes", verdict.notes},
            {"weak", Json::array()},
            {"advice", verdict.advice}};
  for (const ConflictingPair& conflict : verdict.conflicts) {
    json["conflicts"].push_back({{"first", conflict.first},
                                 {"second", conflict.second},
                                 {"cause", WordsToJsonKey(conflict.cause)},
                                 {"detail", conflict.detail},
                                 {"inliers", conflict.inliers},
                                 {"resolved", conflict.is_resolved}});
  }
  for (const auto& [name, cause, detail] : verdict.weak_photos)
    json["weak"].push_back({{"name", name}, {"cause", WordsToJsonKey(cause)}, {"detail", detail}});
  return ToIndentedAsciiJson(json);
}

std::string ToJson(const DeviceList& list) {
  Json json{{"devices", Json::array()},
            {"why_no_cuda", TextOrNull(list.why_no_cuda)},
            {"why_no_opencl", TextOrNull(list.why_no_opencl)}};
  for (const DeviceInfo& device : list.devices) {
    json["devices"].push_back({{"name", device.name}, {"description", device.description}});
  }
  return ToIndentedAsciiJson(json);
}

std::string ErrorToJson(std::string_view message) {
  return ToIndentedAsciiJson({{"error", message}});
}

}  // namespace tiepoint
