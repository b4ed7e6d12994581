// Fuzzes the readers of AliceVision's and hloc's files. An input that starts with '{' is an .sfm
// file. Any other lists the arrays of hloc's files, since the container is HDF5's own to parse:
// each is a byte that picks the file, its path, a '|', two bytes of shape, and a byte a value.

#include <array>
#include <cmath>

#include "database/schema.h"
#include "entry.h"
#include "export/export.h"
#include "export/hdf5.h"
#include "export/readers/reader.h"
#include "scratch.h"
#include "store/read_model.h"

namespace tiepoint {
namespace {

using exports::Hdf5File;

std::filesystem::path WriteDatabaseOfOneImage() {
  std::filesystem::path path = Scratch() / "scene.db";
  Connection db = OpenDatabase(path, DatabaseAccess::kCreate);
  db.Run("INSERT INTO cameras VALUES (1, 0, 64, 48, ?, 1)", AsBlob(std::array{50.0, 32.0, 24.0}));
  db.Execute(R"(INSERT INTO images (image_id, name, camera_id) VALUES (1, 'a.jpg', 1);
                INSERT INTO keypoints VALUES (1, 1, 2, zeroblob(8));
                INSERT INTO descriptors VALUES (1, 1, 128, printf('%128s', ''), 0);
                COMMIT)");
  return path;
}

void ParseAsSfmFile(std::string_view text) {
  static const std::filesystem::path path = OrAbort(WriteDatabaseOfOneImage);
  static const ReadModel database = OrAbort([] { return ReadModel(path); });
  ExportRequest request;
  request.database = path;
  request.out = Scratch() / "alicevision";
  request.format = "alicevision";
  request.format_options["sfm"] = WriteScratch("cameras.sfm", text);
  request.force = true;
  request.threads = 1;
  Progress silence;
  WriteExport(request, database, {}, silence);
}

// A second dimension of 0 gives a vector. Values are -4 to 4, or not a number.
void WriteNextArray(std::string_view& bytes, Hdf5File& file) {
  const std::string path(TakeUntil(bytes, '|'));
  Hdf5File::Shape shape{TakeByte(bytes), TakeByte(bytes)};
  if (shape[1] == 0) shape.pop_back();
  std::vector<float> values(shape.size() == 2 ? shape[0] * shape[1] : shape[0]);
  for (float& value : values) {
    const auto byte = static_cast<std::int8_t>(TakeByte(bytes));
    value = byte == -128 ? NAN : static_cast<float>(byte) / 32;
  }
  file.Write<float>(path, shape, values);
}

void ParseAsHlocArrays(std::string_view bytes) {
  const std::filesystem::path folder = Scratch() / "hloc";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  Hdf5File features(folder / "features.h5", Hdf5File::Mode::kCreate);
  Hdf5File matches(folder / "matches.h5", Hdf5File::Mode::kCreate);
  while (!bytes.empty()) {
    Hdf5File& file = TakeByte(bytes) % 2 == 0 ? features : matches;
    WriteNextArray(bytes, file);
  }
  features.Close();
  matches.Close();

  const auto reader = ImportFormatNamed("hloc").open(folder);
  for (const std::string& name : reader->ImageNames()) ToKeypoints(reader->Read(name).keypoints);
  reader->ForEachPair([](const ImportedPairMatches&) {});
}

}  // namespace

void Feed(std::string_view bytes) {
  if (bytes.starts_with('{')) return ParseAsSfmFile(bytes);
  ParseAsHlocArrays(bytes);
}

}  // namespace tiepoint
