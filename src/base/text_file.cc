#include "base/text_file.h"

#include <iconv.h>

#include <algorithm>
#include <memory>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace tiepoint {
namespace {

constexpr std::size_t kTextReadChunkBytes = 1 << 16;
constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";

// Reads a text file in chunks, and converts it to UTF-8 if it starts with UTF-16's byte-order mark.
class Utf8ChunkReader {
 public:
  Utf8ChunkReader(const std::filesystem::path& path, std::uint64_t max_bytes)
      : file_(path, max_bytes) {
    file_.Append(undecoded_bytes_, 2);
    if (undecoded_bytes_ != "\xFF\xFE" && undecoded_bytes_ != "\xFE\xFF") return;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    // A minimal container may lack the C library's conversion modules.
    if (reinterpret_cast<std::intptr_t>(converter) == -1)
      Fail("this system cannot convert UTF-16 text; save it as UTF-8");
    utf16_converter_.reset(converter);
  }

  // Appends the file's next chunk to `text`. Returns false once the end of the file is reached.
  bool AppendNextChunk(std::string& text) {
    const bool has_more = file_.Append(undecoded_bytes_, kTextReadChunkBytes);
    const std::string chunk =
        utf16_converter_ ? DecodeBufferedUtf16() : std::exchange(undecoded_bytes_, {});
    if (!has_more && !undecoded_bytes_.empty()) FailAsDamaged();
    if (chunk.find('\0') != std::string::npos) Fail("it is not UTF-8 text; save it as UTF-8");
    text += chunk;
    return has_more;
  }

 private:
  [[noreturn]] static void FailAsDamaged() { Fail("its UTF-16 text is damaged; save it as UTF-8"); }

  // Converts the UTF-16 in `undecoded_bytes_` to UTF-8. A character that is split between two
  // chunks stays in `undecoded_bytes_` for the next call.
  std::string DecodeBufferedUtf16() {
    std::string converted(2 * undecoded_bytes_.size(), 0);
    char* input = undecoded_bytes_.data();
    char* output = converted.data();
    std::size_t input_left = undecoded_bytes_.size();
    std::size_t output_left = converted.size();
    iconv(utf16_converter_.get(), &input, &input_left, &output, &output_left);
    if (input_left > 0 && errno != EINVAL) FailAsDamaged();
    undecoded_bytes_.erase(0, undecoded_bytes_.size() - input_left);
    converted.resize(converted.size() - output_left);
    return converted;
  }

  InputFile file_;
  std::string undecoded_bytes_;
  std::unique_ptr<void, int (*)(iconv_t)> utf16_converter_{nullptr, iconv_close};
};

// Removes the first line from `text` and returns it. If `more_follows`, returns nothing for a line
// that reaches the end of `text`, since the next chunk may hold the rest of it or of its CRLF.
std::optional<std::string_view> TakeLine(std::string_view& text, bool more_follows) {
  const auto is_line_end = [](char letter) { return letter == '\n' || letter == '\r'; };
  const std::size_t length = std::ranges::find_if(text, is_line_end) - text.begin();
  if (text.empty() || (more_follows && length + 1 >= text.size())) return std::nullopt;
  std::string_view line = text.substr(0, length);
  text.remove_prefix(length);
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  // Any line may start with a byte-order mark, because users concatenate files that have one.
  while (line.starts_with(kUtf8ByteOrderMark)) line.remove_prefix(kUtf8ByteOrderMark.size());
  return line;
}

}  // namespace

void ForEachLine(const std::filesystem::path& file, std::uint64_t max_bytes,
                 const LineVisitor& visit, std::size_t max_line_mebibytes) {
  Utf8ChunkReader reader =
      WithErrorSubject(file.string(), [&] { return Utf8ChunkReader(file, max_bytes); });
  std::string text;
  std::size_t number = 0;
  for (bool has_more = true; has_more;) {
    // A long line is not searched again for each of its chunks.
    const std::size_t searched = text.empty() ? 0 : text.size() - 1;
    has_more = WithErrorSubject(file.string(), [&] { return reader.AppendNextChunk(text); });
    std::string_view rest = text;
    const bool may_hold_line = !has_more || rest.find_first_of("\r\n", searched) != rest.npos;
    while (const auto line = may_hold_line ? TakeLine(rest, has_more) : std::nullopt) {
      try {
        visit(*line, ++number);
      } catch (const Error& error) {
        FailAtLine(file.string(), number, error.what());
      }
    }
    if (rest.size() > max_line_mebibytes * kMebibyte) {
      FailAtLine(file.string(), number + 1,
                 fmt::format("the line is over the limit of {} MiB", max_line_mebibytes));
    }
    text.erase(0, text.size() - rest.size());
  }
}

std::string ReadTextFile(const std::filesystem::path& file, std::uint64_t max_bytes) {
  return WithErrorSubject(file.string(), [&] {
    Utf8ChunkReader reader(file, max_bytes);
    std::string text;
    while (reader.AppendNextChunk(text)) continue;
    return text;
  });
}

void FailAtLine(std::string_view file, std::size_t number, std::string_view cause) {
  Fail("{}:{}: {}", file, number, ShortenedForMessage(cause));
}

}  // namespace tiepoint
