#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace wick::io {

namespace fs = std::filesystem;

File::File(const char* op, std::string path) : op_(op), path_(std::move(path)) {
  WICK_CHECK_VALUE(path_.find('\0') == std::string::npos, op, ": the path has a null character in it");
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

void File::check_system(bool succeeded, const char* action) const {
  if (!succeeded) check(false, "cannot ", action, ": ", std::generic_category().message(errno));
}

InputFile::InputFile(const char* op, std::string path) : File(op, std::move(path)) {
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);  // or a pipe would wait for its writer
  struct stat status = {};
  check_system(descriptor_ >= 0 && fstat(descriptor_, &status) == 0, "open the file");
  check(S_ISREG(status.st_mode), "it is not a regular file");
  remaining_ = status.st_size;
}

void InputFile::expect(uint64_t bytes, const char* part) const {
  check(bytes <= remaining_, "the file is truncated: the ", part, " needs ", bytes, " bytes, and ", remaining_,
        " are left");
}

void InputFile::read(void* data, size_t bytes, const char* part) {
  expect(bytes, part);
  remaining_ -= bytes;
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, static_cast<char*>(data) + done, bytes - done));
    check_system(count >= 0, "read");
    check(count > 0, "the file shrank while it was being read");
    done += count;
  }
}

std::string InputFile::read(size_t bytes, const char* part) {
  expect(bytes, part);
  std::string text(bytes, '\0');
  read(text.data(), bytes, part);
  return text;
}

OutputFile::OutputFile(const char* op, std::string path) : File(op, std::move(path)) {
  struct stat earlier = {};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  check(!exists || S_ISREG(earlier.st_mode), "it is not a regular file");
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path_, error), error);
  check(!error && !target_.empty(), "cannot create the file: ", error ? error.message() : "the path is empty");

  // In the target's folder, since a rename cannot cross file systems.
  static std::atomic<uint64_t> serial = 0;
  do {
    temporary_ = fs::path(target_).replace_filename(str(".wick-", getpid(), '-', serial++, ".tmp"));
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  check_system(descriptor_ >= 0, "create the file");
  if (exists) fchmod(descriptor_, earlier.st_mode & 0777);  // not every file system has permissions
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(const void* data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, static_cast<const char*>(data) + done, bytes - done));
    check_system(count > 0, "write");
    done += count;
  }
}

void OutputFile::commit() {
  check_system(fsync(descriptor_) == 0 && close(std::exchange(descriptor_, -1)) == 0, "write");
  check_system(rename(temporary_.c_str(), target_.c_str()) == 0, "replace the file");
  temporary_.clear();
  // This makes the new name survive a crash. The file is in place already, so a failure is not an error.
  descriptor_ = open(fs::path(target_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ >= 0) fsync(descriptor_);
}

}  // namespace wick::io
