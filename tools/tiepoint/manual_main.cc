// Writes the manual page and Bash's completion, as the first and the second argument name them.

#include <fmt/os.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <iostream>
#include <map>

#include "commands.h"

namespace tiepoint::cli {
namespace {

std::string Roff(std::string_view plain) {
  std::string text(plain);
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  boost::replace_all(text, "`", "\\(aq");
  return text;
}

std::string ValueName(const boost::program_options::option_description& option) {
  return option.semantic()->max_tokens() > 0 ? option.format_parameter() : "";
}

void WriteOptions(fmt::ostream& out) {
  // Most belong to several commands, and are listed once.
  std::map<std::array<std::string, 4>, std::vector<std::string_view>> commands;
  for (const Verb& verb : Verbs()) {
    const auto options = OptionsOf(verb);
    for (const auto& option : options.options()) {
      const std::string& name = option->long_name();
      commands[{name.substr(name.starts_with("no-") ? 3 : 0), name, ValueName(*option),
                option->description()}]
          .push_back(verb.name);
    }
  }
  for (const auto& [option, verbs] : commands) {
    const auto& [positive, name, value, help] = option;
    out.print(
        ".TP\n\\fB\\-\\-{}\\fR \\fI{}\\fR\n\\&{}\n", Roff(name), Roff(value),
        Roff(name == positive ? help : fmt::format("the opposite of --{} {}", positive, help)));
    if (verbs.size() < Verbs().size()) out.print("[{}]\n", fmt::join(verbs, ", "));
  }
}

void WriteManual(fmt::ostream out) {
  out.print(".TH TIEPOINT 1 \"\" \"Tiepoint {}\"\n.SH NAME\ntiepoint \\- {}\n", TIEPOINT_VERSION,
            kPurpose);
  out.print(".SH SYNOPSIS\n.B tiepoint\n.I COMMAND ARGUMENT... [OPTION...]\n.SH COMMANDS\n");
  for (const Verb& verb : Verbs())
    out.print(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", verb.name, verb.arguments, Roff(verb.help));
  out.print(
      ".SH OPTIONS\nThose that can change a result are stored in the database, and one that is "
      "left out keeps its value.\n");
  WriteOptions(out);
  out.print(
      ".SH EXIT STATUS\n0 done; 1 failed; 2 wrong usage; 3 done, but some files were skipped.\n"
      ".SH SEE ALSO\n.BR colmap (1),\nand the pages in share/doc/tiepoint.\n");
}

void WriteCompletion(fmt::ostream out) {
  std::vector<std::string_view> verbs;
  std::string cases;
  for (const Verb& verb : Verbs()) {
    verbs.push_back(verb.name);
    std::string names;
    const auto options = OptionsOf(verb);
    for (const auto& option : options.options()) {
      names += fmt::format(" --{}", option->long_name());
      std::string choices = ValueName(*option);
      if (choices.find('|') == std::string::npos) continue;
      std::ranges::replace(choices, '|', ' ');
      cases +=
          fmt::format("    '{} --{} '*) words='{}' ;;\n", verb.name, option->long_name(), choices);
    }
    cases += fmt::format("    '{} '*' -'*) words='{}' ;;\n", verb.name, names);
  }
  out.print(R"bash(_tiepoint() {{
  local words='' typed=${{COMP_WORDS[COMP_CWORD]}}
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $typed" in
{}  esac
  ((COMP_CWORD > 1)) || words='{} --help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _tiepoint tiepoint
)bash",
            cases, fmt::join(verbs, " "));
}

}  // namespace
}  // namespace tiepoint::cli

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: tiepoint-manual PAGE COMPLETION");
  tiepoint::cli::WriteManual(fmt::output_file(argv[1]));
  tiepoint::cli::WriteCompletion(fmt::output_file(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
