#pragma once

#include <boost/program_options.hpp>
#include <filesystem>

namespace tiepoint::cli {

// Adds the options in a file to `given`, unless they are given or reset there. One file may serve
// several commands, so those that are `known` but not among the command's `options` are passed
// over. Sections mean nothing. Throws a UsageError that names the file and the line.
void AddConfig(const std::filesystem::path& file,
               const boost::program_options::options_description& known,
               const boost::program_options::options_description& options,
               boost::program_options::variables_map& given);

}  // namespace tiepoint::cli
