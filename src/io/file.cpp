#include "io/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace wick::io {

namespace fs = std::filesystem;

std::ostream& operator<<(std::ostream& out, Quoted quoted) {
  constexpr size_t kLongest = 200;
  out << '\'';
  for (const char c : quoted.text.substr(0, kLongest)) out << (static_cast<uint8_t>(c) < ' ' ? '?' : c);
  return out << (quoted.text.size() > kLongest ? "...'" : "'");
}

Subject::Subject(const char* op, const std::string& path) : label_(str(op, ": '", path, '\'')) {
  WICK_CHECK_VALUE(path.find('\0') == std::string::npos, op, ": the path has a null character in it");
}

void Subject::check_system(bool succeeded, const char* action) const {
  if (!succeeded) refuse("cannot ", action, ": ", std::generic_category().message(errno));
}

void Input::expect(uint64_t bytes, const char* part) const {
  check(bytes <= remaining_, "the file is truncated: the ", part, " needs ", bytes, " bytes, and ", remaining_,
        " are left");
}

void Input::read(void* data, size_t bytes, const char* part) {
  expect(bytes, part);
  remaining_ -= bytes;
  fetch(static_cast<char*>(data), bytes);
}

std::string Input::read(size_t bytes, const char* part) {
  expect(bytes, part);
  std::string text(bytes, '\0');
  read(text.data(), bytes, part);
  return text;
}

std::string_view InputBytes::take(uint64_t bytes, const char* part) {
  expect(bytes, part);
  const std::string_view taken = rest().substr(0, bytes);
  remaining_ -= bytes;
  return taken;
}

void InputBytes::fetch(char* data, size_t bytes) { std::copy_n(end_ - remaining_ - bytes, bytes, data); }

Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

InputFile::InputFile(const char* op, const std::string& path) : Input(Subject(op, path), 0) {
  file_.number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);  // or a pipe would wait for its writer
  struct stat status = {};
  check_system(file_.number >= 0 && fstat(file_.number, &status) == 0, "open the file");
  check(S_ISREG(status.st_mode), "it is not a regular file");
  remaining_ = status.st_size;
}

std::shared_ptr<char> InputFile::map() const {
  if (remaining_ == 0) return nullptr;
  void* data = mmap(nullptr, remaining_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file_.number, 0);
  check_system(data != MAP_FAILED, "map the file");
  return {static_cast<char*>(data), [size = remaining_](char* start) { munmap(start, size); }};
}

void InputFile::fetch(char* data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.number, data + done, bytes - done));
    check_system(count >= 0, "read");
    check(count > 0, "the file shrank while it was being read");
    done += count;
  }
}

OutputFile::OutputFile(const char* op, const std::string& path) : Subject(op, path) {
  struct stat earlier = {};
  const bool exists = stat(path.c_str(), &earlier) == 0;
  check(!exists || S_ISREG(earlier.st_mode), "it is not a regular file");
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path, error), error);
  check(!error && !target_.empty(), "cannot create the file: ", error ? error.message() : "the path is empty");

  // In the target's folder, since a rename cannot cross file systems.
  static std::atomic<uint64_t> serial = 0;
  do {
    temporary_ = fs::path(target_).replace_filename(str(".wick-", getpid(), '-', serial++, ".tmp"));
    file_.number = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (file_.number < 0 && errno == EEXIST);
  check_system(file_.number >= 0, "create the file");
  if (exists) fchmod(file_.number, earlier.st_mode & 0777);  // not every file system has permissions
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(const void* data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::write(file_.number, static_cast<const char*>(data) + done, bytes - done));
    check_system(count > 0, "write");
    done += count;
  }
}

void OutputFile::commit() {
  check_system(fsync(file_.number) == 0 && close(std::exchange(file_.number, -1)) == 0, "write");
  check_system(rename(temporary_.c_str(), target_.c_str()) == 0, "replace the file");
  temporary_.clear();
  // This makes the new name survive a crash. The file is in place already, so a failure is not an error.
  file_.number = open(fs::path(target_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (file_.number >= 0) fsync(file_.number);
}

}  // namespace wick::io
