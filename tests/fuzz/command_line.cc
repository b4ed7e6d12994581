// Fuzzes the parsers of a command line, of the options' values and of `--config` files. An input is
// a word on each line and then, optionally, a '|' and the text of a file that `--config` names.

#include "command_line.h"

#include "entry.h"
#include "scratch.h"

void tiepoint::Feed(std::string_view bytes) {
  std::vector<std::string> words = WordsFromLines(TakeUntil(bytes, '|'));
  if (words.empty()) words = {"run", "photos", "scene.db"};
  if (!bytes.empty()) words.insert(words.end(), {"--config", WriteScratch("job.ini", bytes)});
  try {
    cli::ParseCommandLine(words);
  } catch (const cli::UsageError&) {
    return;
  }
}
