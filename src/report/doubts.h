#pragma once

#include "report/contents.h"
#include "report/report.h"

namespace tiepoint::report {

// A reason not to trust a model.
struct Doubt {
  // This clause follows a "but" in the headline.
  std::string clause;
  // This is empty if the advice for the conflicts or the weak photos covers it.
  std::string advice = {};
};

// Returns the doubts about the model, gravest first. The contents must have a piece, and the
// verdict its conflicts and weak photos.
std::vector<Doubt> FindDoubts(const ReportContents& contents, const ReconstructionVerdict& verdict);

}  // namespace tiepoint::report
