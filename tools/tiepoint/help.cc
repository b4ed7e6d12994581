#include "help.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

namespace tiepoint::cli {
namespace {

constexpr std::size_t kHelpWidth = 100;
// The explanations of the options start in this column.
constexpr std::size_t kExplanationColumn = 30;

std::vector<std::string> WordsOfHelp(std::string_view text) {
  std::vector<std::string> words;
  return boost::split(words, text, boost::is_any_of(" "));
}

// Breaks a text that starts in the column `indent` into lines, and indents the later ones to match.
std::string Wrapped(std::string_view text, std::size_t indent = 0) {
  std::string lines;
  std::size_t column = indent;
  for (const std::string& word : WordsOfHelp(text)) {
    if (column > indent && column + 1 + word.size() > kHelpWidth) {
      lines += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (column > indent) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += word.size();
  }
  return lines + '\n';
}

std::string LinesOfOption(const CommandOption& option) {
  std::string synopsis = fmt::format("  {:<{}}  ", SynopsisOf(option), kExplanationColumn - 4);
  if (synopsis.size() > kExplanationColumn)
    synopsis = fmt::format("  {}\n{:{}}", SynopsisOf(option), "", kExplanationColumn);
  return synopsis + Wrapped(option.help, kExplanationColumn);
}

std::string LinesOfExamples(const Subcommand& subcommand) {
  std::string lines = "Examples:\n";
  for (const Example& example : subcommand.examples)
    lines += fmt::format("  # {}\n  tiepoint {}\n", example.purpose, example.words);
  return lines;
}

}  // namespace

std::string HelpOfProgram() {
  std::string text = fmt::format("Tiepoint {}.\n\n{}\nCommands:\n", kProgramTagline,
                                 LinesOfExamples(SubcommandRun()));
  for (const Subcommand& subcommand : Subcommands()) {
    text += fmt::format("  tiepoint {:<9}{:<24}{}\n", subcommand.name, subcommand.arguments,
                        subcommand.summary);
  }
  return text + "\n`tiepoint help COMMAND` explains a command and its options.\n";
}

std::string HelpOf(const Subcommand& subcommand) {
  std::string text = fmt::format("{}\n{}\n\n{}\nCommon options:\n", Wrapped(subcommand.description),
                                 UsageOf(subcommand), LinesOfExamples(subcommand));
  const std::vector<CommandOption> options = OptionsOf(subcommand);
  const std::vector<std::string> common = WordsOfHelp(subcommand.common_options);
  for (const std::string& name : common) {
    const auto option = std::ranges::find(options, name, &CommandOption::name);
    text += LinesOfOption(options.at(option - options.begin()));
  }
  std::string_view heading;
  for (const CommandOption& option : options) {
    if (std::ranges::count(common, option.name) > 0) continue;
    if (option.heading != heading) text += fmt::format("\n{}:\n", option.heading);
    heading = option.heading;
    text += LinesOfOption(option);
  }
  if (std::ranges::any_of(options, &CommandOption::is_stored))
    text += '\n' + Wrapped(kHelpOnStoredOptions);
  return text;
}

std::string UsageOf(const Subcommand& subcommand) {
  return fmt::format("usage: tiepoint {} {}{}[OPTIONS]", subcommand.name, subcommand.arguments,
                     subcommand.arguments.empty() ? "" : " ");
}

std::string SynopsisOf(const CommandOption& option) {
  return fmt::format("--{}{}{}", fmt::join(option.Spellings(), ", --"),
                     option.value_name.empty() ? "" : " ", option.value_name);
}

}  // namespace tiepoint::cli
