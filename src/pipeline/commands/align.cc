#include "pipeline/commands/align.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "export/colmap_model.h"
#include "export/model_folder.h"
#include "export/poses/pose_file.h"
#include "export/poses/positions_file.h"
#include "pipeline/commands/outdated_results.h"
#include "pipeline/model/align_stage.h"
#include "pipeline/model/colour_stage.h"
#include "pipeline/model/earlier_model.h"
#include "pipeline/model/positions_stage.h"
#include "pipeline/options/option_table.h"
#include "store/model_writer.h"

namespace tiepoint {
namespace {

void RequireCurrentResults(const ReadModel& database, const std::filesystem::path& photo_folder,
                           Progress& progress) {
  const std::vector<std::string> outdated =
      DescribeOutdatedResults(database, photo_folder, progress);
  if (!outdated.empty()) {
    database.Fail(fmt::format(
        "it cannot be aligned: {}{}", outdated[0],
        outdated.size() > 1 ? fmt::format(" (and {} more like this)", outdated.size() - 1) : ""));
  }
  const auto unverified = std::ranges::count_if(
      database.catalog().pairs, [](const auto& entry) { return !entry.second.InlierCount(); });
  if (unverified > 0) {
    progress.Warning(fmt::format(
        "{} pair(s) are not matched or verified yet; `tiepoint match` finishes them", unverified));
  }
}

std::string_view ExplainWhyNothingIsPlaced(const SparseModel& model) {
  const auto count = [&](UnplacedReason reason) {
    return std::ranges::count(model.unplaced, reason, &UnplacedImage::reason);
  };
  const std::ptrdiff_t paired = std::ssize(model.unplaced) - count(UnplacedReason::kNoPairs);
  if (paired == 0) return "it holds no verified pair";
  if (2 * count(UnplacedReason::kNoParallax) >= paired) {
    return "the camera only rotated, or moved too little to give depth; take photos from several "
           "positions";
  }
  return "too few matches agree on any poses; take more photos, with more overlap";
}

std::optional<GivenPositions> ReadGivenPositions(const AlignRequest& request,
                                                 const ReadModel& database) {
  if (request.lists.positions)
    return GivenPositions("positions", *request.lists.positions, database);
  if (!request.positions) return std::nullopt;
  return GivenPositions(request.positions->string(), ReadPositionsFile(*request.positions),
                        database);
}

// Returns the stored options that the request changes, in their standard spelling, and the known
// poses if they are not the stored ones.
ChangedModelSettings ChangedSettingsOf(const AlignRequest& request, const AlignInputs& inputs,
                                       const ReadModel& database) {
  OptionValues stored = ValuesOf(ParseSettings(database.StoredOptions()));
  ChangedModelSettings changed{ValuesOf(inputs.settings)};
  std::erase_if(changed.options, [&](const auto& option) {
    return !request.options.contains(option.first) || stored[option.first] == option.second;
  });
  if (inputs.known_poses != database.catalog().known_poses)
    changed.known_poses = inputs.known_poses;
  return changed;
}

// One alignment of a database, from reading it to storing the model.
class Alignment {
 public:
  Alignment(const AlignRequest& request, const ReadModel& database, Runtime& runtime)
      : request_(request),
        runtime_(runtime),
        photo_folder_(database.PhotoFolder(request.photos)),
        positions_(ReadGivenPositions(request, database)),
        inputs_(database, {request.options, request.lists.poses, request.holds_cameras},
                runtime.threads(), runtime.progress()),
        digest_(inputs_.Digest()),
        written_files_(database.WrittenModelFiles()),
        changed_settings_(ChangedSettingsOf(request, inputs_, database)) {
    if (positions_ && !inputs_.known_poses.empty())
      Fail<OptionError>(
          "positions cannot go with known poses, which give the frame; see --reset poses");
    RequirePosesOutsideModel(inputs_.settings.poses, request.out);
    if (request.restart) return;
    stored_ = database.ModelMadeFrom(digest_);
    if (!stored_) earlier_ = ReadEarlierModel(database, digest_);
  }

  ModelContext TakeContext() && { return std::move(inputs_.context); }

  ModelFolder InspectFolder(std::size_t new_pieces) const {
    ModelFolder folder(request_.out, written_files_, new_pieces);
    folder.RequireReplaceable(request_.force);
    return folder;
  }

  // Returns the model with its colours, which is stored by then.
  StoredModel Obtain(const BundleAdjuster& adjust) {
    bool has_changed = !stored_ || changed_settings_.HasAny();
    const bool needs_colours = !stored_ || stored_->uncoloured_images > 0;
    StoredModel result = stored_ ? std::move(*stored_) : AlignAnew(adjust);
    if (needs_colours) {
      const std::size_t uncoloured = runtime_.timeline().Time("colour", [&] {
        return ColourPoints(result.model, inputs_.context, photo_folder_, runtime_);
      });
      has_changed |= std::exchange(result.uncoloured_images, uncoloured) != uncoloured;
    }
    try {
      if (positions_)
        has_changed |= MoveToPositions(*positions_, result.model, runtime_.progress());
    } catch (const Error&) {
      // A mistake in the positions must not cost the alignment, and nor must it cost the frame that
      // a restart would have replaced.
      if (has_changed && !request_.restart) StoreWithSettings(result);
      throw;
    }
    if (has_changed) StoreWithSettings(result);
    return result;
  }

  ModelSummary ObtainAndWrite(const BundleAdjuster& adjust) {
    const bool must_align = !stored_;
    // A model that is in the way is reported before any work is done.
    if (must_align) InspectFolder(1);
    const std::size_t pair_count = inputs_.pairs.size();
    const StoredModel result = Obtain(adjust);
    ModelSummary summary(result.model, inputs_.context);
    for (std::size_t i = 0; positions_ && i < summary.pieces.size(); ++i)
      summary.pieces[i].positions =
          SummarizePositions(*positions_, result.model.pieces[i], inputs_.context);
    summary.pairs = pair_count;
    summary.folder = request_.out;
    summary.was_aligned = must_align;
    summary.was_written = runtime_.timeline().Time("model", [&] { return WriteFolder(result); });
    return summary;
  }

 private:
  StoredModel AlignAnew(const BundleAdjuster& adjust) {
    AddEarlierModelToScene(earlier_, inputs_);
    StoredModel result{.model = AlignImages(inputs_, runtime_, adjust),
                       .inputs = digest_,
                       .method = inputs_.MethodDigest()};
    // A model that lacked descriptors gets a digest that no inputs have, so that it counts as stale
    // and the next alignment tries again.
    if (inputs_.lacked_descriptors) result.inputs = HashOf(digest_);
    if (result.model.pieces.empty()) {
      Fail("{}: no photo can be placed: {}", request_.database.string(),
           ExplainWhyNothingIsPlaced(result.model));
    }
    if (!positions_)
      ReportOnEarlierFrame(earlier_.model, result.model, inputs_, runtime_.progress());
    return result;
  }

  void StoreWithSettings(const StoredModel& result) {
    TryToStore([&] { CommitModel(request_.database, result, changed_settings_); });
  }

  // Returns false if the folder holds the model already.
  bool WriteFolder(const StoredModel& result) {
    const Hash version = result.VersionHash();
    const ModelFolder folder = InspectFolder(result.model.pieces.size());
    if (folder.Holds(version)) return false;
    StagedOutput output(request_.out, /*force=*/false, request_.database, photo_folder_);
    const std::stop_callback on_stop(request_.stop, [&] { output.Abandon(); });
    output.ReplaceFiles(folder.FileNames());
    WriteColmapModel(result.model, inputs_.context, output);
    // The files are recorded before they appear, so that the next run knows them after any crash.
    if (!written_files_.contains(version)) {
      const ModelFileHashes hashes = output.HashesOfStagedFiles();
      TryToStore([&] { CommitWrittenModelFiles(request_.database, version, hashes); });
    }
    output.Commit();
    return true;
  }

  // A database that is read-only, full or in use must not cost the user the model's files.
  void TryToStore(const std::function<void()>& commit) {
    runtime_.ThrowIfStopped();
    if (!can_store_) return;
    try {
      runtime_.timeline().Time("store", commit);
    } catch (const Error& error) {
      can_store_ = false;
      runtime_.progress().Warning(
          fmt::format("{}; so the model is not stored there", error.what()));
    }
  }

  const AlignRequest& request_;
  Runtime& runtime_;
  std::filesystem::path photo_folder_;
  std::optional<GivenPositions> positions_;
  AlignInputs inputs_;
  Hash digest_;
  std::map<Hash, ModelFileHashes> written_files_;
  ChangedModelSettings changed_settings_;
  // The database's model is in the first of these if it is current, and in the second otherwise.
  std::optional<StoredModel> stored_;
  StoredModel earlier_;
  bool can_store_ = true;
};

Alignment ReadAlignment(const AlignRequest& request, Runtime& runtime) {
  return runtime.timeline().Time("read", [&] {
    const ReadModel database(request.database);
    RequireCurrentResults(database, database.PhotoFolder(request.photos), runtime.progress());
    return Alignment(request, database, runtime);
  });
}

}  // namespace

void RequirePosesOutsideModel(const KnownPoseOptions& poses, const std::filesystem::path& out) {
  std::error_code unreachable;
  if (out.empty() || !std::filesystem::exists(poses.file, unreachable)) return;
  const std::filesystem::path file = FileOfPosesAt(poses.file);
  const std::filesystem::path folder = std::filesystem::canonical(file.parent_path());
  if (IsFileOfColmapModel(file.filename()) &&
      ParseNumber<std::size_t>(folder.filename().native()) &&
      IsSameFile(folder.parent_path(), out)) {
    Fail("{}: the model would replace these known poses; give it another folder, or --poses a copy",
         file.string());
  }
}

ModelSummary AlignAndWriteModel(const AlignRequest& request, Runtime& runtime) {
  return ReadAlignment(request, runtime).ObtainAndWrite(AdjustBundle);
}

AlignSummary Align(const AlignRequest& request, Progress& progress) {
  return AlignWithAdjuster(request, progress, AdjustBundle);
}

AlignSummary AlignWithAdjuster(const AlignRequest& request, Progress& progress,
                               const BundleAdjuster& adjust) {
  Runtime runtime({.threads = request.threads, .stop = request.stop}, progress);
  return {ReadAlignment(request, runtime).ObtainAndWrite(adjust), runtime.timeline().Stages(),
          runtime.timeline().Seconds()};
}

ModelWithContext ObtainModel(const AlignRequest& request, Progress& progress) {
  Runtime runtime({.threads = request.threads, .stop = request.stop}, progress);
  Alignment alignment = ReadAlignment(request, runtime);
  return {alignment.Obtain(AdjustBundle).model, std::move(alignment).TakeContext()};
}

}  // namespace tiepoint
