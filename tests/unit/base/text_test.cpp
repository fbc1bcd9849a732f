#include "base/text.h"

#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/io/encoding.h"
#include "base/io/json.h"
#include "base/random.h"
#include "support/errors.h"

namespace convoy {
namespace {

using namespace std::string_view_literals;

TEST(Text, SplitKeepsEmptyPieces) {
  EXPECT_EQ(split("", ','), std::vector{""sv});
  EXPECT_EQ(split("a,,b,", ','), (std::vector{"a"sv, ""sv, "b"sv, ""sv}));
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
}

TEST(Text, NumbersMustBeWholeTextsAndFinite) {
  EXPECT_EQ(parse_integer("+12"), 12);
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
  for (const char* text : {"", "+", "+-1", "1.0", " 1", "1x", "0x10", "9223372036854775808"}) {
    EXPECT_FALSE(parse_integer(text)) << text;
  }
  EXPECT_EQ(parse_number("1e-3"), 0.001);
  for (const char* text : {"", "nan", "inf", "1e999", "1,5", "1e"}) EXPECT_FALSE(parse_number(text)) << text;
}

TEST(Text, OnlyShortestFormsOfRealCodePointsAreUtf8) {
  EXPECT_TRUE(is_utf8("a\u00e9\u20ac\U0010ffff"));
  for (const char* text :
       {"\x80", "\xc0\xaf", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xe2\x82"}) {
    EXPECT_FALSE(is_utf8(text)) << printable(text);
  }
}

TEST(Text, AnyBytesBecomeSafeToPrint) {
  EXPECT_EQ(printable("\u00e9\033[2J\xff\xc2\x9b"), "\u00e9\\x1b[2J\\xff\\xc2\\x9b");
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    const uint64_t noise = mix64(seed);
    const std::string safe = printable(text_of(bytes_of_value(noise)));
    ASSERT_TRUE(is_utf8(safe));
    ASSERT_EQ(printable(safe), safe);
  }
}

TEST(Text, LongQuotesAndListsAreCutShort) {
  const std::string start(79, 'a');
  EXPECT_EQ(in_quotes(start + "\u20ac"), '"' + start + "...\"");
  EXPECT_EQ(list_text({"a", "b"}), "a, b");
  EXPECT_EQ(list_text(std::vector<std::string>(21, "x")), "x, x, x, x, x, x, x, x, x, x, ..., x (21 in all)");
}

TEST(Text, OnlyNearWordsAreSuggested) {
  const std::vector<std::string> words{"epochs", "lr", "seed", "steps"};
  EXPECT_EQ(closest_word("epohcs", words), "epochs");
  EXPECT_EQ(closest_word("step", words), "steps");
  EXPECT_FALSE(closest_word("x", words));
  EXPECT_FALSE(closest_word("momentum", words));
}

TEST(Text, AmountsRollOverIntoTheNextUnit) {
  EXPECT_EQ(count_text(-100000), "-100,000");
  EXPECT_EQ(count_text(1, "class"), "1 class");
  EXPECT_EQ(count_text(1000, "batch"), "1,000 batches");
  EXPECT_EQ(bytes_text(999), "999 bytes");
  EXPECT_EQ(bytes_text(999'999), "1.0 MB");
  EXPECT_EQ(bytes_text(INT64_MAX), "9.2 EB");
  EXPECT_EQ(rate_text(5209.7), "5,210 samples/s");
  EXPECT_EQ(seconds_text(4.21), "4.2s");
  EXPECT_EQ(seconds_text(59.96), "1m00s");
  EXPECT_EQ(seconds_text(3599.7), "1h00m");
}

TEST(Text, TablesAlignByCharactersNotBytes) {
  EXPECT_EQ(table_text({{"caf\u00e9", "1", "22"}, {"a", "333", "4"}, {"b"}}, "lr"),
            "caf\u00e9    1  22\n"
            "a     333   4\n"
            "b\n");
}

TEST(Encoding, AMarkDeclaresTheEncoding) {
  for (const std::string_view saved : {"\xef\xbb\xbf\xc3\xa9"sv, "\xff\xfe\xe9\0"sv, "\xfe\xff\0\xe9"sv})
    EXPECT_EQ(decode_text(saved, "GBK"), "\u00e9");
  EXPECT_EQ(decode_text(std::string(5000, '\x80'), "CP1252").size(), 15000U);
}

TEST(Encoding, WhatIsInvalidIsRefused) {
  EXPECT_THROW(decode_text("caf\xe9"), Error);
  EXPECT_THROW(decode_text("\0\xdcz\0"sv, "UTF-16LE"), Error);
}

TEST(JsonText, IsAlwaysValid) {
  EXPECT_EQ(json_text({{"z", HUGE_VAL}, {"a", "\xff"}}), "{\"z\":null,\"a\":\"\ufffd\"}");
}

TEST(JsonText, BadOrDeepTextIsAnError) {
  EXPECT_TRUE(fails_with("at byte 4", [] { parse_json("[1,]"); }));
  EXPECT_TRUE(fails_with("too large", [] { parse_json("1e999"); }));
  EXPECT_TRUE(fails_with("nests", [] { parse_json(std::string(100000, '[')); }));
  EXPECT_TRUE(parse_json("\"\\\"" + std::string(100, '[') + '"').is_string());
}

}  // namespace
}  // namespace convoy
