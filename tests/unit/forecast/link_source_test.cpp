#include "forecast/link_source.h"

#include <gtest/gtest.h>

#include "forecast/forecast.h"
#include "support/errors.h"

namespace convoy {
namespace {

TEST(LinkRate, IsReadAsPeopleSpellIt) {
  for (const char* text : {"1gbit", "1Gbit/s", "1000mbit", "1 Gbps", "1e6kbit"}) {
    const Link link = parse_link_rate(text).value();
    EXPECT_NEAR(link.bandwidth(), 0.95 * 125e6, 1) << text;
    EXPECT_DOUBLE_EQ(link.latency(), 50e-6);
  }
  EXPECT_DOUBLE_EQ(parse_link_rate("2.5gbit:1.5ms").value().latency(), 1.5e-3);
  for (const char* text : {"", "link.json", "1gbit.json", "100", "fast"}) EXPECT_FALSE(parse_link_rate(text)) << text;
  for (const char* text : {"0gbit", "-1gbit", "1gbit:", "1gbit:20", "1gbit:-1us", "1gbit:1us:1us", "1e300gbit"})
    EXPECT_TRUE(fails_with("write it as", [&] { parse_link_rate(text); })) << text;
}

TEST(LinkReport, GivesTheLinkOrSaysWhatItLacks) {
  const Link link = parse_link_report(
      R"({"ranks": 2, "results": [{"bytes": 1000000, "time_us": 10040}, {"bytes": 8, "time_us": 40}]})", "link.json");
  EXPECT_DOUBLE_EQ(link.latency(), 40e-6);
  EXPECT_NEAR(link.bandwidth(), 1e8, 1);
  const std::string crowded = R"({"ranks": 16, "hosts": 2, "link": "shared memory and MPI",
                                  "results": [{"bytes": 1000000, "time_us": 10000}]})";
  EXPECT_NEAR(parse_link_report(crowded, "link.json").bandwidth(), 1e8, 1);
  for (const auto& [text, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"# nThread 1", "link.json does not describe a link"},
           {"[]", "lacks the \"ranks\""},
           {R"({"ranks": 2, "results": 3})", "lacks the \"ranks\""},
           {R"({"ranks": 1, "results": []})", "on one rank"},
           {R"({"ranks": 2, "results": []})", "no sum of 256K or more"},
           {R"({"ranks": 2, "results": [{"bytes": 8, "time_us": 4}, {"bytes": "8"}]})", "result 2 lacks"},
           {R"({"ranks": 2, "results": [{"bytes": 1e6, "time_us": 0}]})", "result 1 lacks"}})
    EXPECT_TRUE(fails_with(complaint, [&, &text = text] { parse_link_report(text, "link.json"); }));
}

TEST(RankCounts, AreSortedAndBounded) {
  EXPECT_EQ(parse_rank_counts("8, 2,512,2"), (std::vector{2, 8, 512}));
  for (const char* text : {"", "0", "513", "2,,4", "two", "1.5"})
    EXPECT_TRUE(fails_with("from 1 to 512", [&] { parse_rank_counts(text); })) << text;
}

}  // namespace
}  // namespace convoy
