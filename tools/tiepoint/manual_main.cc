// The build runs this program, `tiepoint-manual PAGE COMPLETION`, to write the manual page and
// Bash's completion script to those two files.

#include <fmt/os.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <iostream>
#include <map>

#include "help.h"

namespace tiepoint::cli {
namespace {

constexpr std::string_view kManPageDescription =
    "Tiepoint is a structure-from-motion program. It finds SIFT or SURF features in photos or "
    "video "
    "clips, on a GPU if there is one, matches them, and verifies the matches by two-view geometry. "
    "It keeps the results in an SQLite database that COLMAP opens directly. From that database it "
    "finds the camera poses and a sparse point cloud, reports whether they can be trusted, and "
    "exports them to Gaussian splatting trainers and other tools. Most work needs only `run`.";

std::string EscapeForRoff(std::string_view plain) {
  std::string text(plain);
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  boost::replace_all(text, "`", "\\(aq");
  return text;
}

void WriteManPageOptions(fmt::ostream& out) {
  // An option that several subcommands share is listed once, with their names.
  std::map<std::array<std::string, 2>, std::vector<std::string_view>> subcommands_by_option;
  for (const Subcommand& subcommand : Subcommands()) {
    for (const CommandOption& option : OptionsOf(subcommand))
      subcommands_by_option[{SynopsisOf(option), option.help}].push_back(subcommand.name);
  }
  for (const auto& [option, subcommands] : subcommands_by_option) {
    const auto& [synopsis, help] = option;
    out.print(".TP\n\\fB{}\\fR\n\\&{}\n", EscapeForRoff(synopsis), EscapeForRoff(help));
    if (subcommands.size() < Subcommands().size())
      out.print("[{}]\n", fmt::join(subcommands, ", "));
  }
}

void WriteManPage(fmt::ostream out) {
  out.print(".TH TIEPOINT 1 \"\" \"Tiepoint {}\"\n.nh\n.ad l\n.SH NAME\ntiepoint \\- {}\n",
            TIEPOINT_VERSION, kProgramTagline);
  out.print(".SH SYNOPSIS\n.B tiepoint\n.I COMMAND ARGUMENT... [OPTION...]\n");
  out.print(".SH DESCRIPTION\n{}\n.SH COMMANDS\n", EscapeForRoff(kManPageDescription));
  for (const Subcommand& subcommand : Subcommands()) {
    out.print(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", subcommand.name, subcommand.arguments,
              EscapeForRoff(subcommand.description));
  }
  out.print(".SH EXAMPLES\n");
  for (const Subcommand& subcommand : Subcommands()) {
    for (const Example& example : subcommand.examples) {
      out.print(".TP\n\\fBtiepoint {}\\fR\n{}.\n", EscapeForRoff(example.words),
                EscapeForRoff(example.purpose));
    }
  }
  out.print(".SH OPTIONS\n{}\n", EscapeForRoff(kHelpOnStoredOptions));
  WriteManPageOptions(out);
  out.print(
      ".SH EXIT STATUS\n0 done; 1 failed; 2 wrong usage; 3 done, but some files were skipped.\n"
      ".SH SEE ALSO\n.BR colmap (1),\nand the tutorial, the recipes and the reference pages in "
      "share/doc/tiepoint.\n");
}

void WriteBashCompletion(fmt::ostream out) {
  std::vector<std::string_view> subcommands;
  std::string cases;
  for (const Subcommand& subcommand : Subcommands()) {
    subcommands.push_back(subcommand.name);
    std::string names;
    for (const CommandOption& option : OptionsOf(subcommand)) {
      names += fmt::format(" --{}", fmt::join(option.Spellings(), " --"));
      std::string choices = option.value_name;
      if (choices.find('|') == std::string::npos) continue;
      std::ranges::replace(choices, '|', ' ');
      cases +=
          fmt::format("    '{} --{} '*) words='{}' ;;\n", subcommand.name, option.name, choices);
    }
    cases += fmt::format("    '{} '*' -'*) words='{}' ;;\n", subcommand.name, names);
  }
  out.print(R"bash(_tiepoint() {{
  local words='' typed=${{COMP_WORDS[COMP_CWORD]}}
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $typed" in
{}  esac
  ((COMP_CWORD > 1)) || words='{} help --help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _tiepoint tiepoint
)bash",
            cases, fmt::join(subcommands, " "));
}

}  // namespace
}  // namespace tiepoint::cli

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: tiepoint-manual PAGE COMPLETION");
  tiepoint::cli::WriteManPage(fmt::output_file(argv[1]));
  tiepoint::cli::WriteBashCompletion(fmt::output_file(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
