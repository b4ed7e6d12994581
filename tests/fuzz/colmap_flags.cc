// Fuzzes the stand-in's parsers of COLMAP's flags and project file. The input's first byte picks a
// command. A word on each line follows and then, optionally, a '|' and the text of a project file.

#include <boost/program_options/errors.hpp>

#include "automatic.h"
#include "entry.h"
#include "mapper.h"
#include "scratch.h"
#include "translate.h"

void tiepoint::Feed(std::string_view bytes) {
  const std::span<const cli::ColmapCommand> commands = cli::ColmapCommands();
  const std::size_t choice = TakeByte(bytes) % (commands.size() + 3);
  std::vector<std::string> words = WordsFromLines(TakeUntil(bytes, '|'));
  if (!bytes.empty())
    words.insert(words.end(), {"--project_path", WriteScratch("project.ini", bytes)});
  Progress silence;
  try {
    if (choice < commands.size()) {
      cli::TranslateColmapCommand(commands[choice], words, silence);
    } else if (choice == commands.size()) {
      cli::ExtractAndMatchCommandLines(words);
    } else {
      cli::TranslateMapperCommand(choice % 2 == 0 ? "mapper" : "global_mapper", words, silence);
    }
  } catch (const cli::UsageError&) {
    return;
  } catch (const boost::program_options::error&) {
    return;
  }
}
