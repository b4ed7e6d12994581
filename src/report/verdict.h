#pragma once

#include "report/contents.h"
#include "report/report.h"

namespace tiepoint::report {

// A forecast from the view graph and the features; only a mapper can tell for certain.
Verdict Judge(const Contents& contents);

}  // namespace tiepoint::report
