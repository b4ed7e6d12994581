#include <algorithm>

#include "program.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  return tiepoint::cli::RunProgram([&] { return tiepoint::cli::ParseCommandLine(words); },
                                   std::ranges::count(words, "--json") > 0);
}
