#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace tiepoint::exports {

// Arrays of float or std::int32_t, named by their paths. Every failure throws an Error that names
// the file. For one thread at a time.
class Hdf5File {
 public:
  using Shape = std::vector<std::size_t>;

  template <class T>
  struct Array {
    Shape shape;
    std::vector<T> values;  // Row-major.
  };

  enum class Mode : std::uint8_t { kRead, kCreate };

  Hdf5File(std::filesystem::path path, Mode mode);
  ~Hdf5File();
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;

  // Makes the groups on the way.
  template <class T>
  void Write(const std::string& name, const Shape& shape, std::span<const T> values);

  // A written file is whole only after this.
  void Close();

  // The paths of the groups that hold something of this name.
  std::vector<std::string> GroupsWith(std::string_view member) const;

  // Its group must exist.
  bool Has(const std::string& name) const;

  Shape ShapeOf(const std::string& name) const;

  // Converts from whatever numbers are stored. Throws if the array declares more than `max_values`.
  template <class T>
  Array<T> Read(const std::string& name, std::size_t max_values) const;

 private:
  std::int64_t Checked(std::int64_t status, std::string_view doing) const;

  std::filesystem::path path_;
  int (*close_)(std::int64_t);
  std::int64_t file_ = -1;
};

}  // namespace tiepoint::exports
