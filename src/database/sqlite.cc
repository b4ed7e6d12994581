#include "database/sqlite.h"

#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/fail.h"

namespace tiepoint {
namespace {

constexpr int kDatabaseLockTimeoutMs = 3000;

bool IsFolderWritable(const std::filesystem::path& file) {
  return access(std::filesystem::weakly_canonical(std::filesystem::absolute(file))
                    .parent_path()
                    .c_str(),
                W_OK) == 0;
}

// Returns the absolute path, since SQLite gives names such as ":memory:" and "file:a" a meaning of
// their own.
std::string CanonicalAbsolutePath(const std::filesystem::path& path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
}

// Tells whether a log beside the file has changes to apply or undo. A journal that SQLite is done
// with begins with zeros.
bool HasPendingWalOrJournal(const std::string& name) {
  return std::ifstream(name + "-wal").get() > 0 || std::ifstream(name + "-journal").get() > 0;
}

bool IsInWalMode(const std::string& name) {
  constexpr int kWriteVersionOffset = 18;
  return std::ifstream(name).seekg(kWriteVersionOffset).get() == 2;
}

std::string ImmutableSqliteUri(const std::string& name) {
  std::string uri = "file:";
  for (const unsigned char byte : name) uri += fmt::format("%{:02X}", byte);
  return uri + "?immutable=1";
}

}  // namespace

bool IsWritable(const std::filesystem::path& path) {
  return IsFolderWritable(path) && access(path.c_str(), W_OK) == 0;
}

std::string SqliteFileNameOrUri(const std::filesystem::path& path) {
  const std::string name = CanonicalAbsolutePath(path);
  // Even a reader of a WAL file makes files beside it. Those would be impossible, or read-only for
  // good and in the next writer's way.
  const bool needs_care = !IsWritable(path) && IsInWalMode(name) && !HasPendingWalOrJournal(name);
  return needs_care ? ImmutableSqliteUri(name) : name;
}

bool QueryRow::NextIsNull() const {
  return sqlite3_column_type(statement_, column_) == SQLITE_NULL;
}
std::int64_t QueryRow::Integer() { return sqlite3_column_int64(statement_, column_++); }
double QueryRow::Real() { return sqlite3_column_double(statement_, column_++); }

Blob QueryRow::Bytes() {
  const auto* data = static_cast<const std::byte*>(sqlite3_column_blob(statement_, column_));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++))};
}

std::string QueryRow::Text() {
  const Blob bytes = Bytes();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Connection::Connection(const std::filesystem::path& path, Mode mode)
    : name_(path), handle_(nullptr, sqlite3_close) {
  const bool create = mode == Mode::kCreate;
  const bool immutable = mode == Mode::kImmutable;
  std::error_code cause;
  const std::filesystem::file_status file = std::filesystem::status(path, cause);
  if (!status_known(file)) Fail(cause.message());
  if (is_directory(file)) Fail("it is a folder, not a database file");
  if (!create && !exists(file)) Fail("no such database");
  // SQLite would report only that its second try, to read the file, found none.
  if (!exists(file) && !IsFolderWritable(path)) {
    Fail(fmt::format("cannot create it: {}", std::generic_category().message(errno)));
  }
  if (immutable && HasPendingWalOrJournal(CanonicalAbsolutePath(path))) {
    Fail("it has a pending log: let the command that writes it finish, or run that one again");
  }
  folder_ = std::filesystem::path(CanonicalAbsolutePath(path)).parent_path();
  const std::string name =
      immutable ? ImmutableSqliteUri(CanonicalAbsolutePath(path)) : SqliteFileNameOrUri(path);
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(name.c_str(), &handle,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI |
                                         (create ? SQLITE_OPEN_CREATE : 0),
                                     nullptr);
  handle_.reset(handle);
  ThrowUnlessOk(status);
  sqlite3_busy_timeout(handle, kDatabaseLockTimeoutMs);
  ThrowUnlessOk(
      sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file_)));
}

void Connection::Execute(const char* sql) {
  ThrowUnlessOk(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

bool Connection::InTransaction() const { return sqlite3_get_autocommit(handle_.get()) == 0; }

// This goes through SQLite's own descriptor, because closing another would drop the file's locks.
void Connection::FlushFileToDisk() const {
  if (file_->pMethods->xSync(file_, SQLITE_SYNC_NORMAL) != SQLITE_OK)
    Fail(fmt::format("a write failed: {}", std::generic_category().message(errno)));
}

bool Connection::HasColumn(const char* table, const char* column, const char* schema) const {
  const int status = sqlite3_table_column_metadata(handle_.get(), schema, table, column, nullptr,
                                                   nullptr, nullptr, nullptr, nullptr);
  if (status != SQLITE_ERROR) ThrowUnlessOk(status);
  return status == SQLITE_OK;
}

void Connection::DisableTriggers() {
  ThrowUnlessOk(sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr));
}

void Connection::Fail(std::string_view cause) const { tiepoint::Fail("{}: {}", name_, cause); }

void Connection::ThrowUnlessOk(int status) const {
  if (status == SQLITE_OK) return;
  if (status == SQLITE_BUSY) Fail("the database is in use by another program");
  if (status == SQLITE_FULL)
    Fail("the disk is full; make room, and the same command goes on from here");
  if (status == SQLITE_READONLY) Fail("the file or its folder is read-only");
  if (status == SQLITE_CANTOPEN || status == SQLITE_IOERR) {
    int system_error = sqlite3_system_errno(handle_.get());
    const bool writing = sqlite3_extended_errcode(handle_.get()) == SQLITE_IOERR_WRITE;
    const std::string message = writing ? "a write failed" : sqlite3_errmsg(handle_.get());
    // A failed commit leaves its cause only with the file.
    if (system_error == 0)
      sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_LAST_ERRNO, &system_error);
    Fail(system_error != 0
             ? fmt::format("{}: {}", message, std::generic_category().message(system_error))
             : message + "; check the disk, its quota and any limit on file size");
  }
  Fail(sqlite3_errmsg(handle_.get()));
}

Connection::Statement Connection::PrepareCachedStatement(const char* sql) {
  auto found = prepared_statements_.find(sql);
  if (found == prepared_statements_.end()) {
    sqlite3_stmt* statement = nullptr;
    ThrowUnlessOk(sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr));
    found = prepared_statements_.emplace(sql, Statement(statement, sqlite3_finalize)).first;
  }
  return {found->second.get(), sqlite3_reset};
}

bool Connection::StepToNextRow(sqlite3_stmt* statement) const {
  const int status = sqlite3_step(statement);
  if (status != SQLITE_ROW && status != SQLITE_DONE) ThrowUnlessOk(status);
  return status == SQLITE_ROW;
}

void Connection::BindNull(sqlite3_stmt* statement, int index) const {
  ThrowUnlessOk(sqlite3_bind_null(statement, index));
}

void Connection::BindInteger(sqlite3_stmt* statement, int index, std::int64_t value) const {
  ThrowUnlessOk(sqlite3_bind_int64(statement, index, value));
}

void Connection::Bind(sqlite3_stmt* statement, int index, double value) const {
  ThrowUnlessOk(sqlite3_bind_double(statement, index, value));
}

void Connection::Bind(sqlite3_stmt* statement, int index, std::string_view value) const {
  ThrowUnlessOk(sqlite3_bind_text64(statement, index, value.empty() ? "" : value.data(),
                                    value.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Connection::Bind(sqlite3_stmt* statement, int index, Blob value) const {
  if (value.empty()) return BindNull(statement, index);
  ThrowUnlessOk(sqlite3_bind_blob64(statement, index, value.data(), value.size(), SQLITE_STATIC));
}

}  // namespace tiepoint
