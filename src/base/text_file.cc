#include "base/text_file.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace tiepoint {
namespace {

constexpr std::size_t kPartBytes = 1 << 16;
constexpr std::size_t kMaxLineBytes = kMebibyte;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// Gives a file's text as UTF-8, a part at a time.
class TextReader {
 public:
  TextReader(const std::filesystem::path& path, std::uint64_t max_bytes) : file_(path, max_bytes) {
    file_.Append(unread_, 2);
    if (unread_ == "\xFF\xFE" || unread_ == "\xFE\xFF")
      from_utf16_.reset(iconv_open("UTF-8", "UTF-16"));
  }

  // Returns whether there may be more.
  bool Append(std::string& text) {
    const bool has_more = file_.Append(unread_, kPartBytes);
    const std::string part = from_utf16_ ? TakeUtf16() : std::exchange(unread_, {});
    if (!has_more && !unread_.empty()) FailAsDamaged();
    if (part.find('\0') != std::string::npos) Fail("it is not UTF-8 text; save it as UTF-8");
    text += part;
    return has_more;
  }

 private:
  [[noreturn]] static void FailAsDamaged() { Fail("its UTF-16 text is damaged; save it as UTF-8"); }

  // Leaves a character that the end of the part has cut.
  std::string TakeUtf16() {
    std::string converted(2 * unread_.size(), 0);
    std::array ends{unread_.data(), converted.data()};
    std::array left{unread_.size(), converted.size()};
    iconv(from_utf16_.get(), &ends[0], &left[0], &ends[1], &left[1]);
    if (left[0] > 0 && errno != EINVAL) FailAsDamaged();
    unread_.erase(0, unread_.size() - left[0]);
    converted.resize(converted.size() - left[1]);
    return converted;
  }

  InputFile file_;
  std::string unread_;
  std::unique_ptr<void, int (*)(iconv_t)> from_utf16_{nullptr, iconv_close};
};

// Removes the first line from `text` and returns it, unless its end may be yet to come.
std::optional<std::string_view> TakeLine(std::string_view& text, bool more_follows) {
  const auto is_line_end = [](char letter) { return letter == '\n' || letter == '\r'; };
  const std::size_t length = std::ranges::find_if(text, is_line_end) - text.begin();
  if (text.empty() || (more_follows && length + 1 >= text.size())) return std::nullopt;
  std::string_view line = text.substr(0, length);
  text.remove_prefix(length);
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  // Joining files leaves marks before later lines too.
  while (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  return line;
}

}  // namespace

void ForEachLine(const std::filesystem::path& file, std::uint64_t max_bytes,
                 const LineVisitor& visit) {
  TextReader reader = NamingInErrors(file.string(), [&] { return TextReader(file, max_bytes); });
  std::string text;
  std::size_t number = 0;
  for (bool has_more = true; has_more;) {
    has_more = NamingInErrors(file.string(), [&] { return reader.Append(text); });
    std::string_view rest = text;
    while (const std::optional<std::string_view> line = TakeLine(rest, has_more)) {
      try {
        visit(*line, ++number);
      } catch (const Error& error) {
        FailAtLine(file.string(), number, error.what());
      }
    }
    if (rest.size() > kMaxLineBytes)
      FailAtLine(file.string(), number + 1, "the line is over the limit of 1 MiB");
    text.erase(0, text.size() - rest.size());
  }
}

void FailAtLine(std::string_view file, std::size_t number, std::string_view cause) {
  Fail("{}:{}: {}", file, number, Shortened(cause));
}

}  // namespace tiepoint
