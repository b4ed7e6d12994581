#pragma once

// Thin owners of SQLite's handles. Values reach SQL only as bound parameters.

#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

struct sqlite3;
struct sqlite3_file;  // NOLINT(readability-identifier-naming)
struct sqlite3_stmt;

namespace tiepoint {

using Blob = std::span<const std::byte>;

template <class Range>
Blob AsBlob(const Range& values) {
  return std::as_bytes(std::span(values));
}

template <class Range>
std::optional<Blob> AsBlob(const std::optional<Range>& values) {
  return values ? std::optional(AsBlob(*values)) : std::nullopt;
}

// The current row of a query. Columns are read in order, each once.
class QueryRow {
 public:
  explicit QueryRow(sqlite3_stmt* statement) : statement_(statement) {}

  bool NextIsNull() const;
  std::int64_t Integer();
  double Real();
  std::string Text();
  // Returns the column as bytes, which stay valid until the next row.
  Blob Bytes();

  template <class T>
  T As() {
    if constexpr (std::is_floating_point_v<T>) {
      return Real();
    } else {
      return static_cast<T>(Integer());
    }
  }

  template <class T>
  std::optional<T> Optional() {
    const bool null = NextIsNull();
    const T value = As<T>();
    return null ? std::nullopt : std::optional(value);
  }

  // Returns the column as an array of doubles, or nothing if its blob has another size.
  template <std::size_t kSize>
  std::optional<std::array<double, kSize>> Doubles() {
    std::array<double, kSize> values{};
    const Blob blob = Bytes();
    if (blob.size() != sizeof values) return std::nullopt;
    std::memcpy(values.data(), blob.data(), sizeof values);
    return values;
  }

 private:
  sqlite3_stmt* statement_;
  int column_ = 0;
};

// Returns the blob as an array, or nothing unless it holds exactly `count` values.
template <class T>
std::optional<std::vector<T>> FromBlob(Blob blob, std::int64_t count) {
  if (blob.size() % sizeof(T) != 0 || std::cmp_not_equal(blob.size() / sizeof(T), count)) {
    return std::nullopt;
  }
  std::vector<T> values(count);
  if (count > 0) std::memcpy(values.data(), blob.data(), blob.size());
  return values;
}

// Returns the blob as an array of any length, or nothing if it ends within a value.
template <class T>
std::optional<std::vector<T>> FromBlob(Blob blob) {
  return FromBlob<T>(blob, static_cast<std::int64_t>(blob.size() / sizeof(T)));
}

// Tells whether this process may change the file, and make a journal beside it.
bool IsWritable(const std::filesystem::path& path);

// Returns the name by which SQLite is to open or attach the file. A file that COLMAP left in WAL
// mode cannot be read in a read-only folder unless SQLite is told that nothing will change it.
std::string SqliteFileNameOrUri(const std::filesystem::path& path);

// An open database, for one thread at a time. Every failure throws an Error that names the file.
class Connection {
 public:
  // An immutable file is read without a lock, so nothing may write it meanwhile.
  enum class Mode : std::uint8_t { kExisting, kCreate, kImmutable };

  Connection(const std::filesystem::path& path, Mode mode);

  // Runs any number of statements, which have no parameters.
  void Execute(const char* sql);

  // Runs one statement with `values` for its parameters. `sql` must be a literal, because it is
  // prepared once and found again by its address.
  template <class... Values>
  void Run(const char* sql, const Values&... values) {
    ForEach(sql, [](QueryRow&) {}, values...);
  }

  // Runs a query likewise, and calls `visit` with each of its rows.
  template <class Visit, class... Values>
  void ForEach(const char* sql, const Visit& visit, const Values&... values) {
    const Statement statement = PrepareCachedStatement(sql);
    [[maybe_unused]] int index = 0;
    (Bind(statement.get(), ++index, values), ...);
    while (StepToNextRow(statement.get())) {
      QueryRow row(statement.get());
      visit(row);
    }
  }

  // Runs a query likewise, and returns the first column of its last row, if it has any rows.
  template <class... Values>
  std::optional<std::int64_t> QueryInteger(const char* sql, const Values&... values) {
    std::optional<std::int64_t> result;
    ForEach(sql, [&](QueryRow& row) { result = row.Integer(); }, values...);
    return result;
  }

  bool InTransaction() const;

  // Waits until the disk has what SQLite has written to the file so far, which commits nothing. Any
  // thread may call this while another uses the connection.
  void FlushFileToDisk() const;

  // Returns the file's path as the user gave it, for messages.
  const std::string& name() const { return name_; }

  // Returns the canonical folder that holds the file.
  const std::filesystem::path& folder() const { return folder_; }

  // Tells whether the table exists and has this column, in any letter case.
  bool HasColumn(const char* table, const char* column, const char* schema = "main") const;

  bool HasTable(const char* table, const char* schema) const {
    return HasColumn(table, nullptr, schema);
  }

  // Keeps this connection from firing triggers, since Tiepoint's are there to note what other
  // programs change.
  void DisableTriggers();

  [[noreturn]] void Fail(std::string_view cause) const;

 private:
  // A statement with the function that resets or finalises it.
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Statement PrepareCachedStatement(const char* sql);
  bool StepToNextRow(sqlite3_stmt* statement) const;
  void ThrowUnlessOk(int status) const;

  void BindNull(sqlite3_stmt* statement, int index) const;
  void BindInteger(sqlite3_stmt* statement, int index, std::int64_t value) const;
  void Bind(sqlite3_stmt* statement, int index, double value) const;
  void Bind(sqlite3_stmt* statement, int index, std::string_view value) const;
  void Bind(sqlite3_stmt* statement, int index, Blob value) const;

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void Bind(sqlite3_stmt* statement, int index, T value) const {
    BindInteger(statement, index, static_cast<std::int64_t>(value));
  }

  template <class T>
  void Bind(sqlite3_stmt* statement, int index, const std::optional<T>& value) const {
    if (value) {
      Bind(statement, index, *value);
    } else {
      BindNull(statement, index);
    }
  }

  std::string name_;
  std::filesystem::path folder_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  sqlite3_file* file_ = nullptr;
  std::unordered_map<const char*, Statement> prepared_statements_;
};

}  // namespace tiepoint
