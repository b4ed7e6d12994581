#pragma once

#include "labelled_lines.h"
#include "pipeline/model/model_summary.h"

namespace tiepoint::cli {

// Adds the lines that describe each piece of a model, and every image that it leaves out.
void AddModelLines(const ModelSummary& model, LabelledLines& lines);

}  // namespace tiepoint::cli
