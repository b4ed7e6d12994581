#include "base/file.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "tiepoint/error.h"

namespace tiepoint {
namespace {

std::string FromUtf16(std::string text) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"),
                                                          iconv_close);
  std::string converted(2 * text.size(), 0);
  std::array ends{text.data(), converted.data()};
  std::array left{text.size(), converted.size()};
  iconv(converter.get(), &ends[0], &left[0], &ends[1], &left[1]);
  if (left[0] > 0) throw Error("its UTF-16 text is damaged; save it as UTF-8");
  converted.resize(converted.size() - left[1]);
  return converted;
}

}  // namespace

std::string ReadFile(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) throw Error(std::generic_category().message(errno));
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) throw Error(std::generic_category().message(errno));
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

std::vector<std::string> SplitLines(std::string text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    text = FromUtf16(std::move(text));
  if (text.find('\0') != std::string::npos) throw Error("it is not UTF-8 text; save it as UTF-8");
  boost::replace_all(text, "\xEF\xBB\xBF", "");  // Joining files leaves marks in the middle too.
  boost::replace_all(text, "\r\n", "\n");
  std::vector<std::string> lines;
  boost::split(lines, text, [](char c) { return c == '\n' || c == '\r'; });
  return lines;
}

bool IsPathWithin(std::string_view name) {
  const std::string enclosed = fmt::format("/{}/", name);
  return std::ranges::none_of(
      std::array<std::string_view, 4>{"//", "/./", "/../", {"\0", 1}},
      [&](std::string_view bad) { return enclosed.find(bad) != std::string::npos; });
}

}  // namespace tiepoint
