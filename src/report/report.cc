#include "report/report.h"

#include <fstream>
#include <numeric>

#include "base/fail.h"
#include "base/file.h"
#include "base/staged_output.h"
#include "report/measured_model.h"
#include "report/page_data.h"
#include "report/thumbnails.h"
#include "report/verdict.h"
#include "report/weak_photos.h"

namespace tiepoint {

// CMakeLists.txt embeds the files of page/ as these three strings.
extern const char* const kReportPage;
extern const char* const kReportStyle;
extern const char* const kReportScript;

namespace {

namespace fs = std::filesystem;

// Returns the HTML comment that ends a report. It holds the hash of everything before it, so that a
// later run can tell whether anyone has edited the file.
std::string HtmlChecksumCommentOf(std::string_view page) {
  return fmt::format("<!-- {:016x} -->\n", HashOf(page));
}

// Tells whether the file is a report that nobody has edited, which may be replaced without --force.
bool IsUneditedReportFile(const fs::path& file) {
  const std::string_view page = kReportPage;
  const std::string_view start = page.substr(0, page.find("<html"));
  std::string found(start.size(), 0);
  if (!fs::is_regular_file(file) || !std::ifstream(file).read(found.data(), std::ssize(found)) ||
      found != start) {
    return false;
  }
  const std::string whole = WithErrorSubject(file.string(), [&] { return ReadFile(file); });
  return whole.ends_with(
      HtmlChecksumCommentOf(std::string_view(whole).substr(0, whole.rfind("<!--"))));
}

// Writes page.html with its style, data and script filled in, followed by the checksum.
void WriteReportHtml(std::string_view data, OutputFileWriter& sink) {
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
  sink.Write(HtmlChecksumCommentOf(page));
}

// Returns what the database and its model hold, as yet without thumbnails.
report::ReportContents GatherContents(const ReportRequest& request, const ReadModel& database,
                                      const ReportInput& input) {
  report::ReportContents contents(database, request.stop);
  contents.outdated_images = input.outdated_images;
  contents.title = request.database.filename();
  if (contents.outdated_images > 0 || !contents.HasFinishedMatching()) return contents;
  if (std::optional<ModelWithContext> model = input.align())
    report::AddMeasuredModel(std::move(*model), database, input.threads, contents);
  return contents;
}

ReportSummary SummarizeContents(const report::ReportContents& contents) {
  return {contents.images.size(), contents.pairs_verified, report::JudgeReconstruction(contents)};
}

// Decodes only the photos whose pixels the verdict needs.
ReportSummary JudgeWithoutPage(const ReportRequest& request, const ReadModel& database,
                               const ReportInput& input) {
  report::ReportContents contents = GatherContents(request, database, input);
  Progress silence;
  report::AddThumbnails(report::FindPhotosThatMayBeBlank(contents), input,
                        report::ReportSizeBudget(contents.images.size()).bytes_per_thumbnail,
                        silence, request.stop, contents);
  return SummarizeContents(contents);
}

}  // namespace

ReportSummary MakeReport(const ReportRequest& request, const ReadModel& database,
                         const ReportInput& input, Progress& progress) {
  if (request.out.empty()) return JudgeWithoutPage(request, database, input);
  const fs::path out = fs::absolute(request.out);
  if (fs::is_directory(out) || !out.has_filename())
    Fail("{}: it is a folder; name a file, such as report.html", request.out.string());
  StagedOutput output(out.parent_path(), request.force || IsUneditedReportFile(out),
                      request.database, {});
  const std::stop_callback on_stop(request.stop, [&] { output.Abandon(); });

  ReportSummary summary;
  // All the work comes after the file is claimed, so that a file in the way is found at once.
  output.Write(out.filename(), [&](OutputFileWriter& sink) {
    report::ReportContents contents = GatherContents(request, database, input);
    const report::ReportSizeBudget budget(contents.images.size());
    std::vector<std::size_t> all_images(contents.images.size());
    std::iota(all_images.begin(), all_images.end(), 0);
    report::AddThumbnails(all_images, input, budget.bytes_per_thumbnail, progress, request.stop,
                          contents);
    summary = SummarizeContents(contents);
    WriteReportHtml(
        report::EncodeReportPageData(contents, summary.verdict, budget, database, request.stop),
        sink);
  });
  output.Commit();
  return summary;
}

}  // namespace tiepoint
