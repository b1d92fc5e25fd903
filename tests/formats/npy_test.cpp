#include "formats/npy.h"

#include <gmock/gmock.h>

#include "support/errors.h"

// Files that NumPy itself writes and reads are in tests/cli. These are the ones it never would.

namespace tenon::core {
namespace {

using test::fails_with;
using testing::ElementsAre;

class Npy : public testing::Test {
 protected:
  ~Npy() override { EXPECT_EQ(account->live_bytes(), 0U); }

  static std::string file_with(const std::string& header, std::string_view data = "") {
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
           std::string(data);
  }

  static std::string file_of(const std::string& descr, const std::string& shape, std::string_view data = "") {
    return file_with("{'descr': '" + descr + "', 'fortran_order': True, 'shape': " + shape + ", }", data);
  }

  Tensor read(std::string_view file) const {
    MemoryBytes source(std::as_bytes(std::span(file)));
    return read_npy(source, account);
  }

  static std::string written(const Tensor& tensor) {
    std::string file;
    write_npy(tensor, [&](std::span<const std::byte> bytes) {
      file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    });
    return file;
  }

  const AccountRef account = std::make_shared<Account>(nullptr, Account::Options{.limit = 1 << 20});
};

TEST_F(Npy, ReadsHeadersInOtherWritersStyles) {
  const Tensor tensor = read(file_with(R"({"shape":(1L,2L),"fortran_order":False,"descr":"u1"})", "ab"));
  EXPECT_EQ(to_string(tensor), "uint8 [1, 2]");
  EXPECT_EQ(tensor.data<char>()[1], 'b');
}

TEST_F(Npy, RefusesADamagedHeader) {
  const auto is_damaged = fails_with(ErrorCode::kInvalidArgument, "damaged");
  for (const char* header : {"", "{", "{'descr", "{'descr': '<f4'}", "{'other': 1}", "{'fortran_order': 1}",
                             "{'shape': (-1,)}", "{'shape': (99999999999999999999,)}", "{'descr': '<U-1'}"}) {
    EXPECT_THAT([&] { read(file_with(header)); }, is_damaged) << header;
  }
  EXPECT_THAT([&] { read(std::string("\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF", 12)); }, is_damaged);
  EXPECT_THAT([&] { read("\x93NUMPY\x04\x01"); }, fails_with(ErrorCode::kUnsupported, "version 4"));
}

TEST_F(Npy, SizesInTheHeaderAreCheckedBeforeAnythingIsAllocated) {
  EXPECT_THAT([&] { read(file_of("<f8", "(1000000000,)")); },
              fails_with(ErrorCode::kInvalidArgument, "truncated"));
  EXPECT_THROW(read(file_of("<U4000000000", "(4000000000,)")), Error);
  EXPECT_THAT([&] { read(file_of("<U0", "(1000000000,)")); }, fails_with(ErrorCode::kMemoryLimit));
  EXPECT_LT(account->peak_bytes(), 1000U);
}

TEST_F(Npy, AnyCutOrChangedByteGivesATensorOrAnError) {
  const std::string file = file_of(">U1", "(2, 2)", std::string("\0\0\0a\0\0\0b\0\0\0c\0\0\0d", 16));
  const Tensor whole = read(file);
  ASSERT_THAT(std::vector(whole.data<std::string_view>(), whole.data<std::string_view>() + whole.size()),
              ElementsAre("a", "c", "b", "d"));
  for (size_t at = 0; at < file.size(); ++at) {
    EXPECT_THAT([&] { read(file.substr(0, at)); },
                fails_with(ErrorCode::kInvalidArgument, at == 0 ? "empty" : "truncated"));
    for (const char replacement : {'\0', '0', '9', '\'', ',', '\xFF'}) {
      std::string damaged = file;
      damaged[at] = replacement;
      try {
        EXPECT_LE(read(damaged).size(), 18);
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::kInternal);
      }
    }
  }
}

TEST_F(Npy, ABoolIsZeroOrOne) {
  const Tensor tensor = read(file_of("|b1", "(2,)", {"\0\x7F", 2}));
  EXPECT_EQ(tensor.data<uint8_t>()[1], 1);
}

TEST_F(Npy, WidensTypesThatNumPyLacks) {
  std::vector<uint16_t> brain_floats(2000, 0x3F80);
  brain_floats.back() = 0xC020;
  const Tensor floats = read(written(Tensor::copy_of(account, kBfloat16, {2000}, brain_floats.data())));
  ASSERT_EQ(to_string(floats), "float32 [2000]");
  EXPECT_EQ(floats.data<float>()[1998], 1);
  EXPECT_EQ(floats.data<float>()[1999], -2.5);

  const Tensor integers = read(written(Tensor::copy_of(account, kInt4, {2}, "\x07\x0F")));
  ASSERT_EQ(to_string(integers), "int8 [2]");
  EXPECT_EQ(integers.data<int8_t>()[1], -1);
}

TEST_F(Npy, RefusesToWriteAStringThatNumPyWouldShorten) {
  const std::string_view string("a\0", 2);
  EXPECT_THAT([&] { written(Tensor::copy_of(account, kString, {}, &string)); },
              fails_with(ErrorCode::kUnsupported, "ends in NUL"));
}

}  // namespace
}  // namespace tenon::core
