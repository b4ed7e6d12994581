#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>

namespace tiepoint::test {

// Builds a little-endian EXIF block.
class ExifWriter {
 public:
  enum Section : std::uint8_t { kMain, kPhoto, kGps };

  ExifWriter& Text(Section section, int tag, const std::string& text);
  ExifWriter& Byte(Section section, int tag, int value);
  ExifWriter& Short(Section section, int tag, int value);
  ExifWriter& Long(Section section, int tag, std::uint32_t value);
  ExifWriter& Rationals(Section section, int tag, std::initializer_list<double> values);

  // Where a section starts in the block. A TIFF file's pixels can follow the block.
  static std::uint32_t OffsetOf(int section) { return 8 + section * 256; }

  std::string Block() const;
  std::string InsertedInto(const std::string& jpeg) const;

 private:
  struct Entry {
    int type;
    std::size_t count;
    std::string bytes;
  };

  std::map<Section, std::map<int, Entry>> sections_;
};

}  // namespace tiepoint::test
