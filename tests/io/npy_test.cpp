#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/checks.h"
#include "support/test_device.h"

namespace wick::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::pair<const char*, ScalarType> kCodes[] = {
    {"b1", kBool}, {"u1", kByte},  {"i1", kChar},   {"i2", kShort},        {"i4", kInt},           {"i8", kLong},
    {"f2", kHalf}, {"f4", kFloat}, {"f8", kDouble}, {"c8", kComplexFloat}, {"c16", kComplexDouble}};

std::string fixture(const char* name) { return str(WICK_SOURCE_DIR "/tests/io/data/", name, ".npy"); }

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// A file of version 1, with eight bytes of data.
std::string with_header(const std::string& header) {
  return str("\x93NUMPY\1", '\0', static_cast<char>(header.size()), static_cast<char>(header.size() >> 8), header,
             "\1\2\3\4\5\6\7\10");
}

class Npy : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    path_ = folder_ + "/x.npy";
  }
  void TearDown() override { fs::remove_all(folder_); }

  Tensor load_bytes(const std::string& bytes) const {
    std::ofstream(path_, std::ios::binary) << bytes;
    return load_npy(path_);
  }
  std::string saved(const Tensor& tensor) const {
    save_npy(tensor, path_);
    return contents(path_);
  }
  int64_t file_count() const { return std::distance(fs::directory_iterator(folder_), {}); }

  std::string folder_ = fs::temp_directory_path() / "wick-npy-XXXXXX", path_;
};

TEST_F(Npy, ReadsAndWritesEachTypeAsNumPyDoes) {
  for (const auto& [code, type] : kCodes) {
    const Tensor x = load_npy(fixture(code));
    EXPECT_EQ(x.scalar_type(), type);
    EXPECT_MATCHES(x, counting({2, 3}, type));
    EXPECT_EQ(saved(x), contents(fixture(code)));
  }
}

TEST_F(Npy, ReadsAndWritesZeroDimEmptyAndOneDim) {
  EXPECT_HOLDS(load_npy(fixture("zero_dim")), 2.5);
  EXPECT_DIMS(load_npy(fixture("empty")).sizes(), 2, 0, 3);
  EXPECT_HOLDS(load_npy(fixture("vector")), {0, 1, 2});
  for (const char* name : {"zero_dim", "empty", "vector"}) {
    EXPECT_EQ(saved(load_npy(fixture(name))), contents(fixture(name)));
  }
}

TEST_F(Npy, ReadsEveryVersionAndOrder) {
  for (const char* name : {"version2", "version3", "big_f8"}) EXPECT_MATCHES(load_npy(fixture(name)), counting({2, 3}));
  EXPECT_HOLDS(load_npy(fixture("big_c8")), {complex<double>(1, 2), complex<double>(3, -4)});
  EXPECT_MATCHES(load_npy(fixture("fortran")), counting({2, 3, 4}));
}

TEST_F(Npy, WidensUnsignedTypes) {
  EXPECT_TRUE(load_npy(fixture("u2")).equal(tensor({1, 65534}, kInt)));
  EXPECT_HOLDS(load_npy(fixture("big_u4")), {1, 4294967294});
}

TEST_F(Npy, ReadsOtherWritersSpellings) {
  EXPECT_HOLDS(load_bytes(with_header(R"({"shape":(2L,1L),"fortran_order":True,"descr":"u1"})")), {{1}, {2}});
  EXPECT_HOLDS(load_bytes(with_header("{'descr': '|b1', 'fortran_order': False, 'shape': (8,)}")).sum(), 8);
}

TEST_F(Npy, SavesLogicalValues) {
  register_test_device();
  const Tensor x = counting({3, 4});
  for (const Tensor& source : {x.t(), x[1].expand({2, 4}), x.slice(1, 1, 4, 2), x.to(Device(kPrivateUse1, 1)).t(),
                               leaf({1, 2}) * 2, ones(std::vector<int64_t>(64, 1))}) {
    EXPECT_MATCHES(load_bytes(saved(source)), source);
  }
}

TEST_F(Npy, RefusesTypesThatOneSideLacks) {
  EXPECT_FAILS("'<u8'", load_npy(fixture("u8")));
  EXPECT_FAILS("structured types", load_npy(fixture("structured")));
  EXPECT_FAILS("BFloat16", save_npy(ones({1}, kBFloat16), path_));
  EXPECT_FAILS("save_npy", save_npy(Tensor(), path_));
  EXPECT_EQ(file_count(), 0);
}

TEST_F(Npy, RefusesEveryTruncation) {
  const std::string whole = contents(fixture("version2"));
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FAILS(path_ + "': the file is truncated", load_bytes(whole.substr(0, size)));
  }
}

TEST_F(Npy, RefusesCorruptHeadersBeforeAllocating) {
  const auto shaped = [](const std::string& shape) {
    return with_header("{'descr': '<f8', 'fortran_order': False, 'shape': " + shape + "}");
  };
  std::string many_dims;
  for (int d = 0; d < 65; ++d) many_dims += "1,";
  const std::pair<std::string, const char*> cases[] = {{"a text file", "not a .npy file"},
                                                       {str("\x93NUMPY\4", '\0'), "version 4.0"},
                                                       {str("\x93NUMPY\2", '\0', "\xff\xff\xff\xff"), "over the limit"},
                                                       {with_header(""), "'{'"},
                                                       {with_header("{'descr"), "closing quote"},
                                                       {with_header("{'descr': '|O'}"), "'|O'"},
                                                       {with_header("{'descr': '<f8', 'shape': ()}"), "fortran_order"},
                                                       {with_header("{'fortran_order': 1}"), "True or False"},
                                                       {shaped("(), 'shape': ()"), "once each"},
                                                       {shaped("()} x"), "the end"},
                                                       {shaped("(1 1)"), "','"},
                                                       {shaped("(-1,)"), "a size"},
                                                       {shaped("(99999999999999999999,)"), "a size"},
                                                       {shaped("(1000000000000,)"), "truncated"},
                                                       {shaped("(4294967296, 4294967296)"), "too large"},
                                                       {shaped("(2305843009213693952,)"), "cannot be held"},
                                                       {shaped("(" + many_dims + ")"), "65 dims"}};
  for (const auto& entry : cases) {
    EXPECT_FAILS(entry.second, load_bytes(entry.first));
    EXPECT_FAILS("load_npy: '" + path_, load_npy(path_));
  }
}

TEST_F(Npy, NamesPathsItCannotUse) {
  EXPECT_FAILS(path_ + "': cannot open", load_npy(path_));
  EXPECT_FAILS("not a regular file", load_npy(folder_));
  EXPECT_FAILS("not a regular file", save_npy(ones({1}), folder_));
  EXPECT_FAILS("cannot create", save_npy(ones({1}), folder_ + "/missing/x.npy"));
  EXPECT_FAILS("save_npy", save_npy(ones({1}), ""));
  EXPECT_EQ(file_count(), 0);
}

TEST_F(Npy, AFailedSaveLeavesTheEarlierFileWhole) {
  const std::string earlier = saved(ones({2}));
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto failed = fails_with("cannot write", [&] { save_npy(zeros({1000}), path_); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(failed);
  EXPECT_EQ(contents(path_), earlier);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Npy, SavingFollowsLinksAndKeepsPermissions) {
  save_npy(zeros({1}), path_);
  fs::permissions(path_, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("x.npy", folder_ + "/link");
  save_npy(ones({1}), folder_ + "/link");
  EXPECT_HOLDS(load_npy(path_), {1});
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(file_count(), 2);
}

}  // namespace
}  // namespace wick::testing
