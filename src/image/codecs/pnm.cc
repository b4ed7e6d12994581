// P1, P2 and P3 hold bits, greys and colours as text; P4, P5 and P6 hold the same as bytes.

#include "image/codecs/pnm.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "image/codecs/bytes.h"
#include "image/codecs/decoders.h"

namespace tiepoint {
namespace {

bool IsBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

class PnmReader {
 public:
  // Reads the header.
  explicit PnmReader(std::string_view file) : variant_(file[1] - '0'), rest_(file.substr(2)) {
    width_ = TakeNumber();
    height_ = TakeNumber();
    GreyImage::CheckSize(width_, height_);
    const std::int64_t white = IsBitmap() ? 1 : TakeNumber();
    if (white < 1 || white > kWhite16) {
      FailAsDamaged("PNM", fmt::format("its largest value is {}, but must be 1 to 65535", white));
    }
    layout_ = {.colours = variant_ % 3 == 0 ? 3 : 1, .white = static_cast<int>(white)};
    if (!IsText()) EndHeader();
  }

  std::int64_t LeastRasterBytes() const {
    return height_ * (IsText() ? width_ * layout_.colours : BinaryRowBytes());
  }

  void ReadRaster(Canvas& canvas) {
    if (canvas.purpose() != Canvas::Purpose::kSize && LeastRasterBytes() > std::ssize(rest_))
      FailAsCutOff("PNM");
    canvas.Start(width_, height_, layout_);
    std::vector<std::uint16_t> row(width_ * layout_.colours);
    for (int y = 0; y < height_; ++y) {
      IsText() ? TakeTextRow(row) : TakeBinaryRow(row);
      canvas.Put(row.data(), {.y = y, .count = canvas.width()});
    }
  }

 private:
  bool IsText() const { return variant_ <= 3; }
  bool IsBitmap() const { return variant_ % 3 == 1; }

  std::int64_t BinaryRowBytes() const {
    return IsBitmap() ? (width_ + 7) / 8 : width_ * layout_.colours * (layout_.white > 255 ? 2 : 1);
  }

  void SkipComment() {
    if (rest_.starts_with('#')) rest_ = Slice(rest_, rest_.find_first_of("\r\n"));
  }

  // One blank ends the header, because the first pixel may look like another. Programs on Windows
  // write two, which the file's length gives away.
  void EndHeader() {
    SkipComment();
    if (rest_.empty()) FailAsCutOff("PNM");
    if (!IsBlank(rest_.front())) FailAsDamaged("PNM", "no blank follows its header");
    const bool two = rest_.starts_with("\r\n") && std::ssize(rest_) == LeastRasterBytes() + 2;
    rest_.remove_prefix(two ? 2 : 1);
  }

  std::int64_t TakeNumber(std::size_t most_digits = std::string_view::npos) {
    for (SkipComment(); !rest_.empty() && IsBlank(rest_.front()); SkipComment()) {
      rest_.remove_prefix(1);
    }
    if (rest_.empty()) FailAsCutOff("PNM");
    const std::string_view digits = rest_.substr(0, most_digits);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error == std::errc::result_out_of_range) FailAsDamaged("PNM", "a number is too large");
    if (error != std::errc() || number < 0) FailAsDamaged("PNM", "a number is missing");
    rest_.remove_prefix(end - digits.data());
    return number;
  }

  void CheckValue(std::int64_t value) const {
    if (value <= layout_.white) return;
    FailAsDamaged("PNM",
                  fmt::format("the value {} is above its largest, {}", value, layout_.white));
  }

  // In a bitmap 1 is black, and no blanks are needed.
  void TakeTextRow(std::vector<std::uint16_t>& row) {
    for (std::uint16_t& sample : row) {
      const std::int64_t value = IsBitmap() ? TakeNumber(1) : TakeNumber();
      CheckValue(value);
      sample = IsBitmap() ? 1 - value : value;
    }
  }

  void TakeBinaryRow(std::vector<std::uint16_t>& row) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(rest_.data());
    if (IsBitmap()) {
      for (std::size_t i = 0; i < row.size(); ++i) row[i] = ~bytes[i / 8] >> (7 - i % 8) & 1;
    } else if (layout_.white > 255) {
      for (std::size_t i = 0; i < row.size(); ++i) row[i] = bytes[2 * i] << 8 | bytes[2 * i + 1];
    } else {
      std::copy_n(bytes, row.size(), row.begin());
    }
    CheckValue(std::ranges::max(row));
    rest_.remove_prefix(BinaryRowBytes());
  }

  int variant_;
  std::string_view rest_;
  std::int64_t width_ = 0;
  std::int64_t height_ = 0;
  SampleLayout layout_;
};

}  // namespace

bool IsPlausiblePnm(std::string_view start, std::int64_t file_bytes) {
  try {
    const std::int64_t raster_bytes = PnmReader(start).LeastRasterBytes();
    return raster_bytes > 0 && raster_bytes < file_bytes;
  } catch (const Error&) {
    return false;
  }
}

PhotoMetadata DecodePnm(std::string_view file, Canvas& canvas) {
  PnmReader(file).ReadRaster(canvas);
  return {};
}

}  // namespace tiepoint
