#pragma once

#include "labelled_lines.h"
#include "pipeline/commands/summary.h"

namespace tiepoint::cli {

// Adds the lines that describe each piece of a model, and every image that it leaves out.
void AddModelLines(const ModelSummary& model, LabelledLines& lines);

// Adds a photo's pose and camera, or why it has none.
void AddLocalizationLines(const LocalizedPhoto& photo, LabelledLines& lines);

}  // namespace tiepoint::cli
