// Exports the tracks of the published inliers as one CSV file (RFC 4180), with a row for each
// observation.

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "export/formats/format.h"

namespace tiepoint::exports {
namespace {

// Tells whether a spreadsheet would run a cell with this text as a formula.
bool LooksLikeFormula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  return start != text.npos && text.find_first_of("=+-@\t\r") == start;
}

// Returns an image's name as a field. One that looks like a formula gets "./" in front, which
// leaves it the path of the same photo.
std::string CsvFieldOf(const std::string& name) {
  std::string field = LooksLikeFormula(name) ? "./" + name : name;
  if (field.find_first_of(",;\"\t\r\n") == field.npos) return field;
  return '"' + boost::replace_all_copy(field, "\"", "\"\"") + '"';
}

void CheckTracksLimits(const ExportSource& source, ExportLimitChecker& limits) {
  limits.RequireOutputIsNoFolder("CSV file");
  const auto formula = std::ranges::find_if(source.images, LooksLikeFormula, &ExportedImage::name);
  if (formula == source.images.end()) return;
  limits.Warn(fmt::format(R"(names such as "{}" get "./" in front, so that no spreadsheet takes )"
                          "them for formulas",
                          formula->name));
}

ShellCommands WriteTracks(ExportSource& source, StagedOutput& out) {
  const TrackObservations all = source.ReadTracks();
  std::vector<std::string> fields(source.images.size());
  std::ranges::transform(source.images, fields.begin(), CsvFieldOf, &ExportedImage::name);
  out.Write(source.request.out.filename(), [&](OutputFileWriter& file) {
    file.Print("track,image,x,y\n");
    for (std::size_t i = 0; i < all.track.size(); ++i)
      file.Print("{},{},{},{}\n", all.track[i], fields[all.image[i]], all.xy[i][0], all.xy[i][1]);
  });
  return {};
}

}  // namespace

extern const ExportFormat kTracksExport{.name = "tracks",
                                        .check = CheckTracksLimits,
                                        .write = WriteTracks,
                                        .output_is_single_file = true,
                                        .needs_photos = false};

}  // namespace tiepoint::exports
