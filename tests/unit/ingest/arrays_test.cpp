#include "support/arrays.h"

#include <gtest/gtest.h>

#include <numeric>

#include "ingest/array/array_reader.h"
#include "ingest/array/fortran_order.h"
#include "ingest/array/hdf5/lzf.h"
#include "ingest/array/hdf5/pickled_atoms.h"
#include "ingest/io/decompress.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

using namespace std::string_literals;

class Arrays : public testing::Test {
 protected:
  Path put(std::string_view content) const {
    std::filesystem::remove(folder / "input");  // some file systems sync a file that is overwritten
    return put_file(folder / "input", content);
  }

  ArrayReader open(std::string_view content) const {
    return ArrayReader::open(InputStream::open(put(content)), folder.path());
  }

  std::string values_of(std::string_view content) const {
    ArrayReader array = open(content);
    return std::string(text_of(array.read(element_count(array.shape()))));
  }

  std::string stream_of(std::string_view content) const {
    Bytes bytes(10000);
    bytes.resize(InputStream::open(put(content)).read(bytes));
    return std::string(text_of(bytes));
  }

  TempFolder folder;
  std::string idx = "\0\0\x0b\2\0\0\0\1\0\0\0\2\1\2\xff\xfe"s;  // int16 [[258, -2]]
  std::string gzipped_abc = "\x1f\x8b\x08\0\0\0\0\0\0\3\x4b\x4c\x4a\x06\0\xc2\x41\x24\x35\3\0\0\0"s;
};

TEST_F(Arrays, IdxIsBigEndian) {
  EXPECT_EQ(open(idx).shape(), (Shape{1, 2}));
  EXPECT_EQ(open(idx).header().dtype, DType::I16);
  EXPECT_EQ(values_of(idx), raw<int16_t>({258, -2}));
}

TEST_F(Arrays, NpyHeadersOfEveryVersionAndWriterAreRead) {
  for (const char version : {'\1', '\2', '\3'}) {
    for (const char* header : {"{'descr': '<u2', 'fortran_order': False, 'shape': (1, 2), }    \n",
                               "{'descr': '<u2', 'fortran_order': False, 'shape': (1L, 2L), }",
                               R"({"shape":(1,2,),"fortran_order" : False,"descr":"=u2"})"}) {
      const ArrayReader array = open(npy_with_header(header, "abcd", version));
      EXPECT_EQ(array.shape(), (Shape{1, 2}));
      EXPECT_EQ(array.header().dtype, DType::U16);
    }
  }
  EXPECT_EQ(open(npy("|b1", "()", "\1")).shape(), Shape{});
  EXPECT_EQ(open(npy("<U5", "(0,)", "")).header().element_bytes(), 20);
}

TEST_F(Arrays, NpyThatCannotBeReadSaysWhy) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {npy("|O", "(1,)", ""), "pickled"},
      {npy("<c8", "(1,)", ""), "\"c8\""},
      {npy("", "(1,)", ""), "descr"},
      {npy("<U0", "(1,)", ""), "text length"},
      {npy("<f4", "(-1,)", ""), "shape"},
      {npy("<f4", "(1,,2)", ""), "shape"},
      {npy("<f4", "(4294967296, 4294967296)", ""), "impossibly large"},
      {npy("<f4", "(1000000, 1000000)", "abcd"), "cut short"},
      {npy("|u1", "(2,)", "abc"), "goes on past"},
      {npy("|u1", "(1, 2)", "abc", true), "goes on past"},
      {npy_with_header("{'descr': [('a', '|O')]}", ""), "field \"a\": it holds pickled"},
      {npy_with_header("{'descr': [('a',)]}", ""), "descr"},
      {npy_with_header("{'descr': " + std::string(100'000, '['), ""), "dictionary"},
      {npy_with_header("{'descr': '<f4', 'shape': (1,)}", ""), "fortran_order"},
      {npy_with_header("{}", "", 4), "version"},
      {"a,b\n1,2\n", "neither an IDX nor a .npy"}};
  for (const auto& each : cases) EXPECT_TRUE(fails_with(each.second, [&] { values_of(each.first); }));
}

TEST_F(Arrays, EveryTruncationIsAnErrorThatNamesTheFile) {
  for (const std::string& whole : {idx, npy("<u2", "(2, 2)", "abcdefgh"), npy("<u2", "(2, 2)", "abcdefgh", true)}) {
    for (size_t size = 0; size < whole.size(); ++size) {
      ASSERT_TRUE(fails_with("/input", [&] { values_of(whole.substr(0, size)); })) << "cut to " << size;
    }
  }
}

TEST_F(Arrays, BigEndianAndFortranOrderGiveThePlainValues) {
  EXPECT_EQ(values_of(npy(">u2", "(2, 3)", "AaBbCcDdEeFf")), "aAbBcCdDeEfF");
  EXPECT_EQ(values_of(npy(">u2", "(2, 3)", "AaDdBbEeCcFf", true)), "aAbBcCdDeEfF");
}

/// A Fortran-order array in which each element holds its index in C order.
std::vector<int32_t> fortran_indices(const Shape& shape) {
  std::vector<int32_t> stored(element_count(shape));
  for (int32_t index = 0; index < std::ssize(stored); ++index) {
    int64_t rest = index;
    int64_t place = 0;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) place = place * shape[axis] + rest % shape[axis];
    stored[place] = index;
  }
  return stored;
}

TEST_F(Arrays, FortranOrderIsUndoneInBandsOfAnySize) {
  // The last two have several slabs of columns, and columns longer than a slab.
  for (const Shape& shape : {Shape{1, 5}, Shape{7, 1}, Shape{7, 3, 2, 4}, Shape{50, 21, 19}, Shape{16500, 2}}) {
    std::vector<int32_t> expected(element_count(shape));
    std::iota(expected.begin(), expected.end(), 0);
    const Path path = put(raw(fortran_indices(shape)));
    for (const int64_t band_bytes : {1, 200, 5000, 1 << 20}) {
      InputStream stream(read_in_c_order(File::open(path), 0, shape, 4, band_bytes), "input");
      std::vector<int32_t> found(expected.size());
      stream.read(std::as_writable_bytes(std::span(found)));
      ASSERT_EQ(found, expected) << shape_text(shape) << " in bands of " << band_bytes;
      EXPECT_EQ(stream.peek(1), "");
    }
  }
}

TEST_F(Arrays, LzfRepeatsEarlierOutputAndRefusesDamage) {
  const std::string packed = "\1ab\x20\1\xe0\1\0"s;
  EXPECT_EQ(text_of(unpack_lzf(bytes_of(packed), 15).value_or(Bytes())), "ababaaaaaaaaaaa");
  EXPECT_FALSE(unpack_lzf(bytes_of(packed), 14));
  for (const std::string& damaged : {"\1a"s, "\1ab\x20"s, "\1ab\xe0\1"s, "\1ab\x20\2"s})
    EXPECT_FALSE(unpack_lzf(bytes_of(damaged), 100));
}

TEST_F(Arrays, PickledNamesAreReadWithoutTheirStructure) {
  EXPECT_EQ(pickled_atoms("(lp0\n(I1\n(lp1\nV\xe8\\u20ac\np2\naS'a b'\np3\nag2\natp4\na."),
            (std::vector<std::string>{"1", "è€", "a b", "è€"}));
  for (const char* damaged : {"", "(lp0\nVa", "V\\u12\n.", "\x80\2]."})
    EXPECT_TRUE(fails_with("pickled", [&] { pickled_atoms(damaged); }));
}

TEST_F(Arrays, DatesOfEveryUnitAreWrittenAsNumpyWritesThem) {
  const auto text = [](const char* code, int64_t ticks) {
    return element_text(numpy_type(code), bytes_of_value(ticks).data(), {});
  };
  EXPECT_EQ(text("<M8[Y]", -1), "1969-01-01");
  EXPECT_EQ(text("<M8[M]", -1), "1969-12-01");
  EXPECT_EQ(text("<M8[W]", 1), "1970-01-08");
  EXPECT_EQ(text("<M8[15m]", 5), "1970-01-01 01:15:00");
  EXPECT_EQ(text("<M8[ns]", -1), "1969-12-31 23:59:59.999999999");
  EXPECT_EQ(text("<M8[ms]", 1'709'247'600'050), "2024-02-29 23:00:00.050");
  EXPECT_EQ(text("<M8[s]", std::numeric_limits<int64_t>::min()), "");
  EXPECT_TRUE(fails_with("9999", [&] { text("<M8[W]", std::numeric_limits<int64_t>::max()); }));
}

TEST_F(Arrays, GzipMayHaveSeveralMembersAndPadding) {
  EXPECT_EQ(stream_of(gzipped_abc + gzipped_abc + "\0\0\0"s), "abcabc");
}

TEST_F(Arrays, DecompressionStopsPastItsLimit) {
  const auto read_within = [&](ExpansionLimit limit) {
    InputStream packed = InputStream::of_file(File::open(put(gzipped_abc + gzipped_abc)));
    InputStream plain(decompress_if_compressed(packed, limit), "input");
    return std::string(plain.peek(100));
  };
  EXPECT_EQ(read_within({.free_bytes = 6, .ratio = 0}), "abcabc");
  EXPECT_EQ(read_within({.free_bytes = 0, .ratio = 1}), "abcabc");
  EXPECT_TRUE(fails_with("the limit", [&] { read_within({.free_bytes = 5, .ratio = 0}); }));
}

TEST_F(Arrays, CutOrChangedGzipIsAnError) {
  for (size_t size = 2; size < gzipped_abc.size(); ++size) {
    EXPECT_TRUE(fails_with("cut short", [&] { stream_of(gzipped_abc + gzipped_abc.substr(0, size)); }));
  }
  // Gzip does not check its first ten bytes.
  for (size_t at = 10; at < gzipped_abc.size(); ++at) {
    std::string changed = gzipped_abc;
    changed[at] ^= 1;
    EXPECT_TRUE(fails_with("/input", [&] { stream_of(changed); })) << "byte " << at;
  }
}

}  // namespace
}  // namespace convoy
