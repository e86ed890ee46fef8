// Files for every format. Errors name the op, the path and the cause.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "wick/core/error.h"

namespace wick::io {

/// What reading and writing share: a descriptor, and the wording of errors.
class File {
 public:
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  template <class Kind = Error, class... Parts>
  void check(bool condition, const Parts&... cause) const {
    WICK_CHECK_AS(Kind, condition, op_, ": '", path_, "': ", str(cause...));
  }

 protected:
  File(const char* op, std::string path);
  ~File();
  /// Throws with the reason in `errno`.
  void check_system(bool succeeded, const char* action) const;

  const char* op_;
  std::string path_;
  int descriptor_ = -1;
};

/// A regular file, read from its start.
class InputFile : public File {
 public:
  InputFile(const char* op, std::string path);

  /// Throws unless `bytes` more are there for `part`. Call it before allocating a size that the file itself claims.
  void expect(uint64_t bytes, const char* part) const;
  void read(void* data, size_t bytes, const char* part);
  std::string read(size_t bytes, const char* part);

 private:
  uint64_t remaining_ = 0;
};

/// Replaces a file in one step, at `commit`. Until then, and after any failure, an earlier file at the path is whole.
/// A symbolic link is followed, and the permissions of an earlier file are kept.
class OutputFile : public File {
 public:
  OutputFile(const char* op, std::string path);
  ~OutputFile();

  void write(const void* data, size_t bytes);
  void write(std::string_view text) { write(text.data(), text.size()); }
  void commit();

 private:
  std::string target_, temporary_;
};

}  // namespace wick::io
