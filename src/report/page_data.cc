#include "report/page_data.h"

#include <zlib.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/even_sample.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/cameras/lens.h"
#include "report/layout.h"
#include "report/model_view.h"
#include "tiepoint/error.h"

namespace tiepoint::report {
namespace {

using Json = nlohmann::json;

// The page lists at most this many conflicts, and counts the rest.
constexpr std::size_t kMaxListedConflicts = 300;

std::string Base64(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Digits(bytes.begin()), Digits(bytes.end()));
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::string ZlibCompressed(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::string bytes(size, 0);
  if (compress(reinterpret_cast<Bytef*>(bytes.data()), &size,
               reinterpret_cast<const Bytef*>(text.data()), text.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  bytes.resize(size);
  return bytes;
}

std::vector<int> SampledKeypointCoordinatesOf(const ReportImage& image, std::size_t max_keypoints) {
  std::vector<int> coordinates;
  for (const QuantisedKeypointPosition xy : EvenSample(image.keypoints, max_keypoints))
    coordinates.insert(coordinates.end(), xy.begin(), xy.end());
  return coordinates;
}

Json ImagesAsJson(const ReportContents& contents, const ViewGraphLayout& layout,
                  std::size_t max_keypoints) {
  Json images = Json::array();
  for (const ReportImage& image : contents.images) {
    const Eigen::Vector2d position = (100 * layout.positions[images.size()]).array().round() / 100;
    const ImageTrackStatistics& tracks = contents.tracks.images.at(image.id);
    images.push_back({{"name", image.record.name},
                      {"camera", image.record.camera},
                      {"orientation", image.record.origin ? image.record.origin->orientation : 1},
                      {"features", image.keypoints.size()},
                      {"neighbours", image.verified_pair_count},
                      {"tiePoints", tracks.observations},
                      {"coveragePercent", std::lround(100 * tracks.coverage)},
                      {"hasGps", image.gps.has_value()},
                      {"piece", image.placement ? image.placement->piece + 1 : 0},
                      {"x", position.x()},
                      {"y", position.y()},
                      {"keypoints", SampledKeypointCoordinatesOf(image, max_keypoints)},
                      {"thumbnail", Base64(image.thumbnail)}});
  }
  // Without a model, each connected group stands for the piece that it may become.
  if (contents.is_aligned) return images;
  int piece = 0;
  for (const std::vector<std::size_t>& group : contents.ConnectedComponents()) {
    ++piece;
    for (const std::size_t image : group) images[image]["piece"] = group.size() > 1 ? piece : 0;
  }
  return images;
}

// Returns the share by which distortion moves the image's corner away from the principal point,
// which is negative for barrel distortion. It is null if no direction projects to the corner.
Json CornerDistortionAsJson(const Camera& camera) {
  if (!IsSupportedCameraModel(camera.model) || !WhyCameraIsInvalid(camera).empty()) return {};
  if (IsSpherical(camera.model)) return 0;
  const int cx = InfoOf(camera.model).IndexOf("cx");
  Camera ideal = IdealCamera(camera.model, camera.width, camera.height, 1);
  std::copy_n(camera.params.begin(), cx + 2, ideal.params.begin());
  const Eigen::Vector2d centre(camera.params[cx], camera.params[cx + 1]);
  const Eigen::Vector3d ray = Lens(camera).Unproject(Eigen::Vector2d::Zero()).ray;
  const double share = centre.norm() / (Lens(ideal).Project(ray) - centre).norm() - 1;
  return std::isfinite(share) ? Json(share) : Json();
}

// A camera that the model has is given as it was refined for the first of its images in the largest
// piece.
Json CamerasAsJson(const ReportContents& contents) {
  std::map<CameraId, const Camera*> refined;
  for (const ReportPiece& piece : contents.pieces) {
    for (const std::size_t i : piece.images) {
      const ReportImage& image = contents.images[i];
      if (image.placement) refined.emplace(image.record.camera, &image.placement->camera);
    }
  }
  Json cameras = Json::array();
  for (const auto& [id, record] : contents.cameras) {
    const Camera& camera = refined.contains(id) ? *refined.at(id) : record.camera;
    const bool is_supported = IsSupportedCameraModel(camera.model);
    cameras.push_back({{"id", id},
                       {"model", Name(camera.model)},
                       {"width", record.camera.width},
                       {"height", record.camera.height},
                       {"priorParams", record.camera.params},
                       {"source", Name(record.focal_source)},
                       {"isPlaced", refined.contains(id)},
                       {"params", camera.params},
                       {"paramNames", is_supported ? InfoOf(camera.model).parameters : ""},
                       {"cornerDistortion", CornerDistortionAsJson(camera)}});
  }
  return cameras;
}

Json PiecesAsJson(const ReportContents& contents, std::size_t max_points) {
  Json pieces = Json::array();
  for (const PieceView& view : MakePieceViews(contents, max_points)) {
    pieces.push_back({{"images", contents.pieces[pieces.size()].images},
                      {"pointCount", contents.pieces[pieces.size()].points.size()},
                      {"poses", view.poses},
                      {"positions", view.positions},
                      {"colours", view.colours}});
  }
  return pieces;
}

Json VerdictAsJson(const ReconstructionVerdict& verdict,
                   std::span<const ConflictingPair> listed_conflicts) {
  Json json{{"outlook", verdict.outlook}, {"headline", verdict.headline},
            {"conflicts", Json::array()}, {"conflictCount", verdict.conflicts.size()},
            {"model", nullptr},           {"notes", verdict.notes},
            {"weak", Json::array()},      {"advice", verdict.advice}};
  for (const ConflictingPair& conflict : listed_conflicts) {
    json["conflicts"].push_back({{"first", conflict.first},
                                 {"second", conflict.second},
                                 {"cause", conflict.cause},
                                 {"detail", conflict.detail},
                                 {"inliers", conflict.inliers},
                                 {"isResolved", conflict.is_resolved}});
  }
  if (const std::optional<ModelFigures>& model = verdict.model; model && model->mean_error_px) {
    json["model"] = {
        {"placed", model->placed}, {"points", model->points}, {"errorPx", *model->mean_error_px}};
  }
  for (const auto& [name, cause, detail] : verdict.weak_photos)
    json["weak"].push_back({{"name", name}, {"cause", cause}, {"detail", detail}});
  return json;
}

// Returns the number by which page/pair.js knows a pair's state. It is the PairOutcome, or 0 if the
// pair is not verified yet, or -1 if another program rejected it.
int PairOutcomeCodeForPage(const PairRecord& record) {
  if (!record.InlierCount()) return 0;
  if (record.InlierCount() > 0) return static_cast<int>(PairOutcome::kVerified);
  const PairOutcome outcome = record.outcome.value_or(PairOutcome::kVerified);
  return outcome == PairOutcome::kVerified ? -1 : static_cast<int>(outcome);
}

// Returns samples of the pair's inliers and of its outliers, in proportion to their numbers. Each
// match is four numbers: x and y in the first image, and then in the second.
std::array<std::vector<int>, 2> SampleInlierAndOutlierLines(const ReportContents& contents,
                                                            PairShownInReport shown,
                                                            const ReadModel& database) {
  if (shown.matches_to_draw == 0) return {};
  const ReportImage& first = contents.images[shown.pair->first];
  const ReportImage& second = contents.images[shown.pair->second];
  std::array sets{database.VerifiedGeometryOf(first.id, second.id).inliers,
                  database.MatchesOf(first.id, second.id)};
  auto& [inliers, outliers] = sets;
  const auto key = [](Match match) { return std::pair(match.first, match.second); };
  std::ranges::sort(inliers, {}, key);
  std::erase_if(outliers, [&](Match match) {
    return std::ranges::binary_search(sets[0], key(match), {}, key);
  });
  const std::size_t total = std::max<std::size_t>(1, inliers.size() + outliers.size());
  std::array<std::vector<int>, 2> lines;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    const std::size_t sample_size = (shown.matches_to_draw * sets[set].size() + total - 1) / total;
    for (const Match match : EvenSample(sets[set], sample_size)) {
      for (const QuantisedKeypointPosition position :
           {first.keypoints[match.first], second.keypoints[match.second]})
        lines[set].insert(lines[set].end(), position.begin(), position.end());
    }
  }
  return lines;
}

// Returns the shown pairs as one array for each field, which deflates better than an object for
// each pair. "lines" holds the sampled matches of all pairs, one pair after another.
Json PairsAsJson(const ReportContents& contents, std::span<const ConflictingPair> conflicts,
                 const ReportSizeBudget& budget, const ReadModel& database,
                 const std::stop_token& stop) {
  std::map<std::string, std::vector<int>> columns;
  for (const PairShownInReport shown : ChoosePairsToShow(contents, conflicts, budget)) {
    if (stop.stop_requested()) throw Interrupted();
    const ReportPair& pair = *shown.pair;
    const auto lines = SampleInlierAndOutlierLines(contents, shown, database);
    for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::int64_t>>{
             {"first", pair.first},
             {"second", pair.second},
             {"state", PairOutcomeCodeForPage(pair.record)},
             {"kind", static_cast<int>(pair.kind)},
             {"matches", pair.matches()},
             {"inliers", pair.inliers()},
             {"drawnInliers", lines[0].size() / 4},
             {"drawnOutliers", lines[1].size() / 4}}) {
      columns[name].push_back(static_cast<int>(value));
    }
    for (const std::vector<int>& set : lines)
      std::ranges::copy(set, std::back_inserter(columns["lines"]));
  }
  return columns;
}

}  // namespace

std::string EncodeReportPageData(const ReportContents& contents,
                                 const ReconstructionVerdict& verdict,
                                 const ReportSizeBudget& budget, const ReadModel& database,
                                 const std::stop_token& stop) {
  const ViewGraphLayout layout = LayOutViewGraph(contents);
  const auto conflicts =
      std::span(verdict.conflicts).first(std::min(verdict.conflicts.size(), kMaxListedConflicts));
  Json data{{"title", contents.title},
            {"viewSteps", kViewStepsPerUnit},
            {"keypointSteps", kKeypointQuantisationStepsPerSide},
            {"inMetres", layout.in_metres},
            {"orderByOverlap", OrderImagesByOverlap(contents)},
            {"pairsPlanned", contents.pairs.size()},
            {"pairsVerified", contents.pairs_verified},
            {"tracksByLength", contents.tracks.tracks_by_length},
            {"options", contents.options},
            {"stages", Json::array()}};
  data.update(VerdictAsJson(verdict, conflicts));
  data["pieces"] = PiecesAsJson(contents, budget.max_drawn_points);
  data["images"] = ImagesAsJson(contents, layout, budget.keypoints_per_image);
  data["cameras"] = CamerasAsJson(contents);
  data["pairs"] = PairsAsJson(contents, conflicts, budget, database, stop);
  for (const auto& [name, seconds] : contents.stage_seconds)
    data["stages"].push_back({{"name", name}, {"seconds", seconds}});
  return Base64(
      ZlibCompressed(data.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace)));
}

}  // namespace tiepoint::report
