// Fuzzes the reader of rig files. An input is tried as the whole file, or else as more keys of a
// sound camera. Whatever is accepted must come back from the database's copy unchanged.

#include "pipeline/options/rig_file.h"

#include <cstdlib>

#include "entry.h"

void tiepoint::Feed(std::string_view bytes) {
  std::string text(bytes);
  if (bytes.starts_with(',')) {
    text = R"([{"cameras": [{"image_prefix": "a", "ref_sensor": true}, {"image_prefix": "b")" +
           text + "}]}]";
  }
  const std::string copy = ToJson(ParseRigFile(text, "rig.json"));
  if (ToJson(ParseRigFile(copy, "copy")) != copy) std::abort();
}
