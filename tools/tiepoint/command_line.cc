#include "command_line.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/program_options.hpp>
#include <sstream>

#include "base/fail.h"
#include "base/text.h"
#include "config_file.h"
#include "pipeline/option_table.h"

namespace tiepoint::cli {
namespace {

namespace po = boost::program_options;
using enum OptionGroup;

constexpr unsigned kHelpColumns = 100;

struct Verb {
  std::string_view name;
  std::string_view arguments;
  std::string_view help;
  Action action;
  Command command;
  std::size_t least_arguments;
  std::size_t most_arguments;
  std::vector<OptionGroup> groups;

  bool Takes(OptionGroup group) const { return std::ranges::count(groups, group) > 0; }
};

const std::vector<Verb>& Verbs() {
  // clang-format off
  static const std::vector<Verb> verbs{
      {"run", "IMAGES DATABASE", "all stages, for a folder or a video; does only what is due",
       Action::kJob, Command::kRun, 2, 2,
       {kPhotos, kFeatures, kCameras, kPairing, kMatching, kVerification, kGuiding, kViewGraph}},
      {"extract", "IMAGES DATABASE", "find features",
       Action::kJob, Command::kExtract, 2, 2, {kPhotos, kFeatures, kCameras}},
      {"match", "DATABASE", "pair, match and verify",
       Action::kJob, Command::kMatch, 1, 1, {kCameras, kPairing, kMatching, kVerification, kGuiding, kViewGraph}},
      {"verify", "DATABASE", "verify the stored raw matches again",
       Action::kJob, Command::kVerify, 1, 1, {kCameras, kVerification, kGuiding, kViewGraph}},
      {"export", "DATABASE OUT", "write the features and verified matches for another tool",
       Action::kExport, {}, 2, 2, {}},
      {"import", "SOURCE DATABASE", "take in and verify another tool's features and matches",
       Action::kJob, Command::kImport, 2, 2, {kCameras, kVerification, kViewGraph}},
      {"merge", "DATABASE [SHARD...]", "take in shards, and plan the pairs of the next ones",
       Action::kJob, Command::kMerge, 1, SIZE_MAX, {kCameras, kPairing, kMatching, kVerification, kGuiding, kViewGraph}},
      {"info", "DATABASE [NAME [NAME]]", "describe a database, an image or a pair",
       Action::kInfo, {}, 1, 3, {}},
      {"devices", "", "list the devices that can be used", Action::kDevices, {}, 0, 0, {}},
  };
  // clang-format on
  return verbs;
}

std::string GeneralHelp() {
  std::string text =
      "Tiepoint turns photos into verified matches, in a database that COLMAP opens.\n\n";
  for (const Verb& verb : Verbs()) {
    text += fmt::format("  tiepoint {:<8}{:<24}{}\n", verb.name, verb.arguments, verb.help);
  }
  return text + "\n`tiepoint COMMAND --help` lists a command's options.\n";
}

void AddStoredOption(const OptionSpec& spec, po::options_description& options) {
  const std::string name(spec.name);
  const std::string initial = spec.get({});
  if (spec.value_name.empty()) {
    const bool on = initial == "true";
    options.add_options()(name.c_str(),
                          fmt::format("{}{}", spec.help, on ? " (default)" : "").c_str())(
        ("no-" + name).c_str(), on ? "" : "(default)");
  } else {
    std::string help = spec.only_for ? fmt::format("{}: {}", Name(*spec.only_for), spec.help)
                                     : std::string(spec.help);
    if (!initial.empty()) help += fmt::format(" (default {})", initial);
    options.add_options()(name.c_str(), po::value<std::string>()->value_name(spec.value_name),
                          help.c_str());
  }
}

void AddExchangeOptions(const Verb& verb, po::options_description& options) {
  const auto text = [](const char* name) { return po::value<std::string>()->value_name(name); };
  if (verb.action == Action::kExport) {
    options.add_options()("format", text("F"),
                          fmt::format("{}", fmt::join(ExportFormats(), ", ")).c_str())(
        "images", text("DIR"), "where the photos are now (default: where they were)")(
        "colmap-version", text("3.8|3.13|4"), "the layout of --format colmap (default 3.13)")(
        "sfm", text("FILE"), "CameraInit's views, for --format alicevision")(
        "force", "replace files of the same names");
  } else if (verb.command == Command::kImport) {
    options.add_options()("format", text("F"), "colmap-text or hloc")(
        "images", text("DIR"), "the photos (default: the database's, or SOURCE/images)")(
        "force", "replace features that the database holds, and their matches");
  }
}

void AddShardOptions(const Verb& verb, po::options_description& options) {
  const auto text = [](const char* name) { return po::value<std::string>()->value_name(name); };
  if (verb.command == Command::kExtract) {
    options.add_options()(
        "shard", text("I/N"),
        "take part I of N of the photos, from 0; DATABASE is then this shard's own");
  } else if (verb.command == Command::kMatch) {
    options.add_options()("shard", text("I/N"),
                          "take part I of N of the pairs that `merge` planned")(
        "output", text("FILE"), "this shard's own file; DATABASE is only read");
  }
}

std::optional<std::string> TextOf(const po::variables_map& given, const char* name) {
  return given.contains(name) ? std::optional(given[name].as<std::string>()) : std::nullopt;
}

std::string FormatOf(const po::variables_map& given) {
  if (!given.contains("format")) throw UsageError("--format is needed; --help lists the formats");
  return given["format"].as<std::string>();
}

po::options_description OptionsOf(const Verb& verb) {
  po::options_description options("Options", kHelpColumns);
  options.add_options()("help,h", "print this text")("json", "print the result as one JSON object")(
      "quiet", "print no progress, notices or summary");
  AddExchangeOptions(verb, options);
  if (verb.action != Action::kJob) return options;

  options.add_options()(
      "device", po::value<std::string>()->value_name("NAME"),
      "where to extract and match: auto (default), cpu, cuda[:N,...] or opencl[:N,...]")(
      "threads", po::value<int>()->value_name("N"), "CPU threads (default 0, for every core)")(
      "memory", po::value<std::string>()->value_name("SIZE"),
      "the memory to plan for, such as 8G (default: all that it may use)")(
      "gpu-memory", po::value<std::string>()->value_name("SIZE"),
      "the most to allocate on each GPU (default: what it has)")(
      "config", po::value<std::string>()->value_name("FILE"),
      "read options from lines of `name = value`; those given here win")(
      "reset", po::value<std::vector<std::string>>()->value_name("OPTION"),
      "restore a stored option's default; may be repeated");
  AddShardOptions(verb, options);
  if (verb.command != Command::kImport)
    options.add_options()("force", "redo what another program wrote or changed");
  if (verb.Takes(kPhotos) || verb.Takes(kPairing)) {
    options.add_options()(
        "prune", "remove the images whose photos are gone, and the pairs outside the rule");
  }
  if (verb.Takes(kPairing)) {
    options.add_options()("pair-list", po::value<std::string>()->value_name("FILE"),
                          "add these pairs, two names to a line; alone, it means --pairs list");
  }
  if (verb.Takes(kVerification)) {
    options.add_options()("recalibrate",
                          "estimate focal lengths again, from the photos there are now");
  }
  po::options_description stored("Stored in the database; one that is left out keeps its value",
                                 kHelpColumns);
  for (const OptionSpec& spec : OptionTable()) {
    if (verb.Takes(spec.group)) AddStoredOption(spec, stored);
  }
  options.add(stored);
  return options;
}

// As 512M, 8G or 1.5GiB.
std::size_t ParseSize(std::string_view option, const std::string& text) {
  std::string digits = boost::to_upper_copy(text);
  boost::trim_right_if(digits, boost::is_any_of("IB"));
  const std::size_t unit =
      digits.empty() ? std::string::npos : std::string_view("KMGT").find(digits.back());
  const auto number = ParseNumber<double>(boost::trim_copy(digits.substr(0, digits.size() - 1)));
  const double bytes = unit != std::string::npos && number
                           ? std::ldexp(*number, 10 * static_cast<int>(unit + 1))
                           : 0;
  Require(bytes >= 1 << 20 && bytes < 1e18, option, text, "a size from 1M up, such as 512M or 8G");
  return static_cast<std::size_t>(bytes);
}

Shard ParseShard(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::optional<int> index = ParseNumber<int>(text.substr(0, slash));
  const std::optional<int> count = ParseNumber<int>(text.substr(slash + 1));
  if (slash == std::string_view::npos || !index || !count)
    Fail<OptionError>("shard is \"{}\", but must be I/N, such as 0/4", text);
  return {*index, *count};
}

std::vector<std::string> ResetOptions(const Verb& verb, const po::variables_map& given) {
  if (!given.contains("reset")) return {};
  std::vector<std::string> names = given["reset"].as<std::vector<std::string>>();
  for (const std::string& name : names) {
    const auto spec = std::ranges::find(OptionTable(), name, &OptionSpec::name);
    Require(spec != OptionTable().end() && verb.Takes(spec->group), "reset",
            fmt::format("\"{}\"", name),
            fmt::format("one of the stored options that `tiepoint {} --help` lists", verb.name));
  }
  return names;
}

void FillRequest(const po::variables_map& given, Request& request) {
  for (const OptionSpec& spec : OptionTable()) {
    const std::string name(spec.name);
    if (given.contains(name) && given.contains("no-" + name)) {
      Fail<UsageError>("--{0} and --no-{0} contradict each other", name);
    }
    if (given.contains("no-" + name)) request.options[name] = "false";
    if (given.contains(name)) {
      request.options[name] = spec.value_name.empty() ? "true" : given[name].as<std::string>();
    }
  }
  if (given.contains("device")) request.devices = ParseDevices(given["device"].as<std::string>());
  if (given.contains("threads")) request.threads = given["threads"].as<int>();
  if (given.contains("memory"))
    request.memory_bytes = ParseSize("memory", given["memory"].as<std::string>());
  if (const auto size = TextOf(given, "gpu-memory"))
    request.gpu_memory_bytes = ParseSize("gpu-memory", *size);
  if (const auto shard = TextOf(given, "shard")) request.shard = ParseShard(*shard);
  request.output = TextOf(given, "output").value_or("");
  request.force = given.contains("force");
  request.prune = given.contains("prune");
  request.recalibrate = given.contains("recalibrate");
  if (given.contains("pair-list")) request.pair_list = given["pair-list"].as<std::string>();
}

Invocation Print(std::string text) {
  Invocation invocation;
  invocation.text = std::move(text);
  return invocation;
}

Invocation ParseVerb(const Verb& verb, const std::vector<std::string>& words) {
  const po::options_description options = OptionsOf(verb);
  // No abbreviations: a new option could make one ambiguous, and break a user's script.
  const po::parsed_options parsed =
      po::command_line_parser(words)
          .options(options)
          .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing)
          .run();
  po::variables_map given;
  po::store(parsed, given);
  const std::string usage = fmt::format("usage: tiepoint {} {}", verb.name, verb.arguments);
  if (given.contains("help"))
    return Print((std::ostringstream() << usage << "\n\n" << options).str());

  if (given.contains("config")) {
    AddConfig(given["config"].as<std::string>(), OptionsOf(Verbs().front()), options, given);
  }

  std::vector<std::string> arguments =
      po::collect_unrecognized(parsed.options, po::include_positional);
  if (arguments.size() < verb.least_arguments || arguments.size() > verb.most_arguments ||
      std::ranges::count(arguments, "") > 0) {
    throw UsageError(usage);
  }
  Invocation invocation;
  invocation.action = verb.action;
  invocation.json = given.contains("json");
  invocation.quiet = given.contains("quiet");
  if (verb.action == Action::kInfo) {
    invocation.request.database = arguments.front();
    invocation.names.assign(arguments.begin() + 1, arguments.end());
  } else if (verb.action == Action::kExport) {
    invocation.export_request = {arguments[0],
                                 arguments[1],
                                 FormatOf(given),
                                 TextOf(given, "images"),
                                 TextOf(given, "colmap-version"),
                                 TextOf(given, "sfm"),
                                 given.contains("force")};
  } else if (verb.action == Action::kJob) {
    invocation.request.command = verb.command;
    invocation.request.database = arguments.back();
    if (verb.command == Command::kImport) {
      invocation.request.source = {arguments.front(), FormatOf(given)};
      invocation.request.photos = TextOf(given, "images").value_or("");
    } else if (verb.command == Command::kMerge) {
      invocation.request.database = arguments.front();
      invocation.request.shards.assign(arguments.begin() + 1, arguments.end());
    } else if (arguments.size() == 2) {
      invocation.request.photos = arguments.front();
    }
    FillRequest(given, invocation.request);
    invocation.request.reset = ResetOptions(verb, given);
  }
  return invocation;
}

}  // namespace

Invocation ParseCommandLine(const std::vector<std::string>& words) {
  if (words.empty()) throw UsageError("a command is needed\n\n" + GeneralHelp());
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") return Print(GeneralHelp());
  if (words[0] == "--version") return Print("tiepoint " TIEPOINT_VERSION "\n");
  const auto verb = std::ranges::find(Verbs(), words[0], &Verb::name);
  if (verb == Verbs().end())
    Fail<UsageError>("\"{}\" is not a command\n\n{}", words[0], GeneralHelp());
  try {
    return ParseVerb(*verb, {words.begin() + 1, words.end()});
  } catch (const po::error& error) {
    Fail<UsageError>("{}; see `tiepoint {} --help`", error.what(), verb->name);
  }
}

}  // namespace tiepoint::cli
