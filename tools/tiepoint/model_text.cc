#include "model_text.h"

#include "pipeline/info/wording.h"

namespace tiepoint::cli {
namespace {

void AddFrameLines(const std::optional<GpsFitSummary>& gps, LabelledLines& lines) {
  if (!gps) return lines.Add("Frame", "centred and upright, at an arbitrary scale");
  const GpsFix& origin = gps->origin;
  lines.Add("Frame", "metres east, north and up from {:.7f}, {:.7f}{}", origin.latitude_degrees,
            origin.longitude_degrees,
            origin.altitude_m ? fmt::format(", {:.2f} m", *origin.altitude_m) : "");
  lines.Add("GPS", "the median residual of {} is {:.2f} m, and the largest {:.2f} m",
            CountWithNoun(gps->residuals.size(), "position"), gps->median_residual_m,
            gps->max_residual_m);
}

}  // namespace

void AddModelLines(const ModelSummary& model, LabelledLines& lines) {
  lines.Add("Placed", "{} of {}{}", model.CountPlaced(), CountWithNoun(model.images, "image"),
            model.pieces.size() > 1 ? fmt::format(", in {} pieces", model.pieces.size()) : "");
  for (std::size_t number = 0; number < model.pieces.size(); ++number) {
    const PieceSummary& piece = model.pieces[number];
    lines.Add("Model", "{}: {}, {}, {:.1f} observations a point, {:.2f} px mean error",
              (model.folder / std::to_string(number)).string(),
              CountWithNoun(piece.names.size(), "image"), CountWithNoun(piece.points, "point"),
              piece.MeanTrackLength(), piece.mean_error_px);
    if (number > 0) lines.Add("", "{}", JoinFirstFewNames(piece.names));
    if (number == 0 || piece.gps) AddFrameLines(piece.gps, lines);
  }
  std::vector<std::string> unplaced;
  unplaced.reserve(model.unplaced.size());
  for (const auto& [name, reason] : model.unplaced)
    unplaced.push_back(fmt::format("{}: {}", name, ExplanationOf(reason)));
  lines.AddEach("Unplaced", unplaced, unplaced.size());
}

}  // namespace tiepoint::cli
