#include "pipeline/job.h"

#include "base/cpu.h"
#include "base/fail.h"

namespace tiepoint {
namespace {

Settings SettleOptions(const Request& request, Progress& progress, Connection& db) {
  const OptionValues stored = ReadOptions(db);
  OptionValues values = request.options;
  if (request.pair_list) values.emplace("pairs", "list");
  const bool changes_model_alone =
      values.contains("camera-model") && !values.contains("camera-params");
  values.insert(stored.begin(), stored.end());
  Settings settings = ParseSettings(values);

  if (changes_model_alone && !settings.cameras.params.empty() &&
      ValuesOf(settings)["camera-model"] != stored.at("camera-model")) {
    Fail<OptionError>(
        "camera-params must be given again, or as \"\", when the camera model changes");
  }
  values = ValuesOf(settings);
  for (const auto& [name, before] : stored) {
    if (values[name] != before) {
      progress.Notice(fmt::format("{} changes from \"{}\" to \"{}\"", name, before, values[name]));
    }
  }
  for (const OptionSpec& spec : OptionTable()) {
    if (!request.options.contains(spec.name) || spec.AppliesTo(settings.features.type)) continue;
    progress.Warning(fmt::format("--{} has no effect with --features {}", spec.name,
                                 Name(settings.features.type)));
  }
  // Stored once the list has proved good, or a typing error would leave a rule that plans nothing.
  if (request.pair_list) values.erase("pairs");
  WriteOptions(db, values);
  return settings;
}

}  // namespace

Job::Job(const Request& its_request, Progress& its_progress, Connection db)
    : request(its_request),
      progress(its_progress),
      threads(request.threads > 0 ? request.threads : AvailableCores()),
      settings(SettleOptions(request, progress, db)),
      recipes(db, settings),
      scene(db),
      writer(std::move(db), timeline) {}

Device Job::device() {
  if (device_) return *device_;
  const OpenedDevice opened = timeline.Time("start", [&] { return OpenDevice(request.device); });
  if (!request.device) {
    progress.Notice(fmt::format("using {} ({}){}{}", opened.info.name, opened.info.description,
                                opened.why_no_gpu.empty() ? "" : " because ", opened.why_no_gpu));
  }
  done.device = opened.info.name;
  return device_.emplace(opened.info.device);
}

Hash Job::FeatureIdentity(ImageId id) {
  if (const std::optional<ImageOrigin>& origin = scene.images.at(id).origin) {
    return HashOf(origin->keypoints_hash, origin->descriptors_hash);
  }
  features.LoadKeypoints(writer, id);
  return features.at(id).keypoints_hash;
}

}  // namespace tiepoint
