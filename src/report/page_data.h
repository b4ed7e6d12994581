#pragma once

#include "report/allotment.h"
#include "report/report.h"

namespace tiepoint::report {

// What page/main.js reads: JSON, deflated and in Base64. So no name can be taken for markup.
std::string PageData(const Contents& contents, const Verdict& verdict, const Allotment& allotment,
                     Connection& db, const std::stop_token& stop);

}  // namespace tiepoint::report
