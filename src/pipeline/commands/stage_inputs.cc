#include "pipeline/commands/stage_inputs.h"

#include "pipeline/poses/known_cameras.h"
#include "pipeline/request/resolve_options.h"

namespace tiepoint {
namespace {

// An import's --force is only about what the import itself replaces.
bool RedoesForeignWork(const JobRequest& request) {
  return request.force && request.command != Command::kImport;
}

// A merge works on no pairs itself, and so can redo none.
bool RedoesForeignPairs(const JobRequest& request) {
  return RedoesForeignWork(request) && request.command != Command::kMerge;
}

bool SetsCameraOptionsOrRecalibrates(const JobRequest& request) {
  return request.recalibrate || SetsAnyOptionInGroup(request, OptionGroup::kCameras);
}

CameraAssignmentRules CameraAssignmentRulesOf(const Job& job) {
  const JobRequest& request = job.request;
  return {.options = job.settings.cameras,
          .replaces_foreign_cameras =
              RedoesForeignWork(request) && SetsCameraOptionsOrRecalibrates(request),
          .may_share_foreign_cameras =
              job.settings.cameras.params.empty() && !request.options.contains("camera-model"),
          .camera_for_new_images = request.stand_in.existing_camera,
          .rig_file = job.rig_file,
          .are_options_for_new_photos = SetsIntrinsicsOptions(request)};
}

// The photos of a rig's camera must stay together, so they take the intrinsics of known poses only
// if all have the same.
void LimitKnownCamerasToWholePrefixes(const Catalog& catalog, CameraAssignmentRules& rules) {
  if (rules.known_cameras.empty()) return;
  std::map<const RigFileCamera*, std::optional<Camera>> shared;
  for (const ImageId id : catalog.ImagesWithFeatures()) {
    const std::string& name = catalog.images.at(id).name;
    std::optional<Camera> known;
    if (rules.known_cameras.contains(name)) known = rules.known_cameras.at(name);
    std::optional<Camera>& of_prefix =
        shared.emplace(rules.rig_file.CameraOf(name), known).first->second;
    if (of_prefix != known) of_prefix.reset();
  }
  std::erase_if(rules.known_cameras, [&](const auto& entry) {
    const RigFileCamera* in_rig = rules.rig_file.CameraOf(entry.first);
    return in_rig != nullptr && !shared[in_rig];
  });
}

KeptCameraSeverity KeptCameraSeverityOf(const Job& job) {
  const JobRequest& request = job.request;
  if (!SetsCameraOptionsOrRecalibrates(request)) return KeptCameraSeverity::kNone;
  // A script may repeat its options after its user has edited a camera, and the edit then wins. So
  // only a new value must have an effect.
  const OptionValues now = ValuesOf(job.settings);
  const auto has_new_value = [&](const std::string& name) {
    const auto earlier = job.earlier_options.find(name);
    return request.options.contains(name) &&
           (earlier == job.earlier_options.end() || earlier->second != now.at(name));
  };
  const bool must_have_effect = !request.stand_in.adds_photos &&
                                (has_new_value("camera-model") || has_new_value("camera-params"));
  return must_have_effect ? KeptCameraSeverity::kErrorIfNoEffect : KeptCameraSeverity::kWarning;
}

}  // namespace

PhotoChangeDetectionInputs PhotoChangeDetectionInputsOf(const Job& job, const PhotoLocation& folder,
                                                        std::span<const PhotoSource> photos) {
  const JobRequest& request = job.request;
  return {.photos = photos,
          .shoot = {.folder = folder,
                    .feature_options = job.settings.extraction,
                    .only_adds_photos = request.stand_in.adds_photos,
                    .prunes_missing = request.prune},
          .checks_same_shoot = !request.force && !request.shard,
          .recipes = job.recipes,
          .redo = {.redoes_foreign_results = RedoesForeignWork(request)},
          .cameras = CameraAssignmentRulesOf(job)};
}

ExtractStageInputs ExtractStageInputsOf(const Job& job, const PhotoLocation& folder,
                                        const std::vector<PhotoExtractionTask>& tasks) {
  return {.tasks = tasks,
          .photo_folder = folder.root,
          .options = job.settings.extraction,
          .recipe = job.recipes.extraction,
          .spherical_recipe = job.recipes.spherical_extraction,
          .writer = ImageWriterOptionsOf(job),
          .caches_features = job.request.command == Command::kRun,
          .extractor = {job.settings.extractor, job.request.extractor.extract}};
}

ImageWriterOptions ImageWriterOptionsOf(const Job& job) {
  return {.cameras = CameraAssignmentRulesOf(job), .may_discard_foreign_work = job.request.force};
}

ImagePruningPolicy ImagePruningPolicyOf(const Job& job) {
  if (!job.request.prune) return ImagePruningPolicy::kNone;
  return job.request.force ? ImagePruningPolicy::kMissingAndSkipped : ImagePruningPolicy::kMissing;
}

CameraAssignmentInputs CameraAssignmentInputsOf(const Job& job) {
  const JobRequest& request = job.request;
  const Catalog& catalog = job.store.catalog();
  CameraAssignmentRules rules = CameraAssignmentRulesOf(job);
  for (const auto& [id, camera] : KnownCamerasOf(catalog, catalog.known_poses, rules.options))
    rules.known_cameras[catalog.images.at(id).name] = camera;
  LimitKnownCamerasToWholePrefixes(catalog, rules);
  return {.rules = std::move(rules),
          .report = KeptCameraSeverityOf(job),
          .omits_pinned_images_from_warning = request.stand_in.adds_photos,
          .has_whole_collection = !request.shard,
          .removes_unused_foreign_cameras =
              RedoesForeignWork(request) &&
              (SetsCameraOptionsOrRecalibrates(request) || request.prune)};
}

PairPlanInputs PairPlanInputsOf(const Job& job, std::vector<ImagePair> listed_pairs) {
  const JobRequest& request = job.request;
  PairPlanInputs inputs{.pairing = job.settings.pairing,
                        .positions = request.stand_in.positions,
                        .codebook = {.extraction_recipe = job.recipes.extraction,
                                     .retrains_if_images_change = request.prune},
                        .listed_pairs = std::move(listed_pairs),
                        .transitive_rounds = request.stand_in.transitive_iterations};
  // A list without a rule adds no other pairs, whatever rule is stored.
  if (GivesPairsWithoutPairingRule(request)) inputs.pairing.pairs = kListPairingModeName;
  const bool has_list = request.HasPairList();
  const bool has_rule = inputs.pairing.pairs != kListPairingModeName;
  // With neither, nothing says which pairs belong.
  if (request.prune && (has_list || has_rule)) {
    inputs.earlier_pairs = RedoesForeignPairs(request) ? EarlierPairPolicy::kRemoveAll
                                                       : EarlierPairPolicy::kRemoveUnlessForeign;
  }
  inputs.drops_unmatched_pairs =
      has_rule && !has_list &&
      (request.prune || SetsAnyOptionInGroup(request, OptionGroup::kPairing));
  return inputs;
}

PairStageOptions PairStageOptionsOf(const Job& job) {
  const Command command = job.request.command;
  const bool redoes_foreign_results = RedoesForeignPairs(job.request);
  return {.match = job.settings.match,
          .verify = job.settings.verify,
          .guided = job.settings.guided,
          .second_look = job.settings.second_look,
          .recipes = job.recipes,
          .may_match = command != Command::kVerify && command != Command::kImport,
          .redo_matches = {.redoes_foreign_results = redoes_foreign_results},
          .redo_geometry = {.redoes_up_to_date_results = command == Command::kVerify,
                            .redoes_foreign_results = redoes_foreign_results}};
}

RedoPolicy CalibrationPolicyOf(const Job& job) {
  return {.redoes_up_to_date_results = job.request.recalibrate};
}

}  // namespace tiepoint
