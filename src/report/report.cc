#include "report/report.h"

#include <fstream>

#include "base/fail.h"
#include "base/staged_output.h"
#include "database/schema.h"
#include "report/page_data.h"
#include "report/verdict.h"

namespace tiepoint {

extern const char* const kReportPage;
extern const char* const kReportStyle;
extern const char* const kReportScript;

namespace {

namespace fs = std::filesystem;

bool IsReport(const fs::path& file) {
  const std::string_view page = kReportPage;
  const std::string_view start = page.substr(0, page.find("<html"));
  std::string found(start.size(), 0);
  return fs::is_regular_file(file) && std::ifstream(file).read(found.data(), std::ssize(found)) &&
         found == start;
}

void WritePage(std::string_view data, Sink& sink) {
  std::string_view rest = kReportPage;
  for (const auto& [slot, text] :
       {std::pair<std::string_view, std::string_view>("{{style}}", kReportStyle),
        {"{{data}}", data},
        {"{{script}}", kReportScript}}) {
    const std::size_t at = rest.find(slot);
    sink.Write(rest.substr(0, at));
    sink.Write(text);
    rest.remove_prefix(at + slot.size());
  }
  sink.Write(rest);
}

}  // namespace

ReportSummary WriteReport(const ReportRequest& request, Progress& progress) {
  Connection db = OpenDatabase(request.database, Access::kRead);
  const fs::path photos = ChoosePhotoFolder(request.photos, db);
  const fs::path out = fs::absolute(request.out);
  if (fs::is_directory(out) || !out.has_filename())
    Fail("{}: it is a folder; name a file, such as report.html", request.out.string());
  StagedOutput output(out.parent_path(), request.force || IsReport(out), request.database, {});
  const std::stop_callback on_stop(request.stop, [&] { output.Abandon(); });

  ReportSummary summary;
  // All the work comes after the file is claimed, so that a file in the way is found at once.
  output.Write(out.filename(), [&](Sink& sink) {
    report::Contents contents(db, request.stop);
    contents.title = request.database.filename();
    const report::Allotment allotment(contents.images.size());
    contents.AddThumbnails(photos, allotment.thumbnail_bytes, progress, request.stop);
    summary = {contents.images.size(), contents.pairs_verified, report::Judge(contents)};
    WritePage(report::PageData(contents, summary.verdict, allotment, db, request.stop), sink);
  });
  output.Commit();
  return summary;
}

}  // namespace tiepoint
