#include "report/report.h"

#include <fstream>

#include "base/fail.h"
#include "base/file.h"
#include "base/staged_output.h"
#include "report/page_data.h"
#include "report/verdict.h"

namespace tiepoint {

extern const char* const kReportPage;
extern const char* const kReportStyle;
extern const char* const kReportScript;

namespace {

namespace fs = std::filesystem;

// A page ends with the hash of all before it, by which it is known as unchanged.
std::string SealOf(std::string_view page) {
  return fmt::format("<!-- {:016x} -->\n", HashOf(page));
}

bool IsUnchangedReport(const fs::path& file) {
  const std::string_view page = kReportPage;
  const std::string_view start = page.substr(0, page.find("<html"));
  std::string found(start.size(), 0);
  if (!fs::is_regular_file(file) || !std::ifstream(file).read(found.data(), std::ssize(found)) ||
      found != start) {
    return false;
  }
  const std::string whole = NamingInErrors(file.string(), [&] { return ReadFile(file); });
  return whole.ends_with(SealOf(std::string_view(whole).substr(0, whole.rfind("<!--"))));
}

void WritePage(std::string_view data, Sink& sink) {
  std::string page;
  std::string_view rest = kReportPage;
  for (const auto& [slot, text] :
       {std::pair<std::string_view, std::string_view>("{{style}}", kReportStyle),
        {"{{data}}", data},
        {"{{script}}", kReportScript}}) {
    const std::size_t at = rest.find(slot);
    page.append(rest.substr(0, at)).append(text);
    rest.remove_prefix(at + slot.size());
  }
  sink.Write(page.append(rest));
  sink.Write(SealOf(page));
}

}  // namespace

ReportSummary WriteReportPage(const ReportRequest& request, Connection& db,
                              const ReportInput& input, Progress& progress) {
  const fs::path out = fs::absolute(request.out);
  if (fs::is_directory(out) || !out.has_filename())
    Fail("{}: it is a folder; name a file, such as report.html", request.out.string());
  StagedOutput output(out.parent_path(), request.force || IsUnchangedReport(out), request.database,
                      {});
  const std::stop_callback on_stop(request.stop, [&] { output.Abandon(); });

  ReportSummary summary;
  // All the work comes after the file is claimed, so that a file in the way is found at once.
  output.Write(out.filename(), [&](Sink& sink) {
    report::Contents contents(db, input.records, request.stop);
    contents.outdated_images = input.outdated_images;
    contents.title = request.database.filename();
    const report::Allotment allotment(contents.images.size());
    contents.AddThumbnails(input.photos, input.masks, allotment.thumbnail_bytes, progress,
                           request.stop);
    summary = {contents.images.size(), contents.pairs_verified, report::Judge(contents)};
    WritePage(report::PageData(contents, summary.verdict, allotment, db, request.stop), sink);
  });
  output.Commit();
  return summary;
}

}  // namespace tiepoint
