#include "workdir/rounds_files.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/record_file.h"
#include "base/text.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

constexpr const char* kPartFile = "part.json";
constexpr int64_t kMostPartsOrRounds = 10'000;

}  // namespace

std::optional<RoundsPlan> read_rounds_plan(const Path& run) {
  std::optional<RoundsPlan> plan;
  read_record(run / kRoundsFile, "restore it, or start another run from the latest average, with --init",
              [&](const ParsedJson& record) {
                plan = {record.at("parts"), record.at("rounds"), record.at("folder").get<std::string>(),
                        record.at("arguments"), record.value("sample_order", kSampleOrderOfOldPlans)};
                if (std::min(plan->parts, plan->rounds) < 1 || std::max(plan->parts, plan->rounds) > kMostPartsOrRounds)
                  throw Error("its counts are out of range");
              });
  return plan;
}

void write_rounds_plan(const Path& run, const RoundsPlan& plan) {
  write_record(run / kRoundsFile, {{"parts", plan.parts},
                                   {"rounds", plan.rounds},
                                   {"folder", plan.work_folder.string()},
                                   {"arguments", plan.arguments},
                                   {"sample_order", plan.sample_order}});
}

Path part_folder(const Path& run, int64_t round, int64_t part) {
  return round_folder(run, round) / fmt::format("part-{:04}", part);
}

Error failure_of_part(const Path& run, int64_t round, int64_t part, const PartRecord& record) {
  return Error(fmt::format("part {} of round {} failed {} times: {}", part, round, record.attempts,
                           record.error.empty() ? "its job was killed" : record.error),
               fmt::format("see {}; the same submit command goes on from there, and other options need another folder",
                           (part_folder(run, round, part) / kTaskLogFile).string()));
}

PartRecord read_part(const Path& folder) {
  PartRecord part;
  read_record(folder / kPartFile, "remove it; the part then goes on from its checkpoint",
              [&](const ParsedJson& record) {
                part = {record.at("done"), record.at("attempts"), record.at("error"), record.value("step", int64_t{0})};
              });
  return part;
}

void write_part(const Path& folder, const PartRecord& part) {
  write_record(
      folder / kPartFile,
      {{"done", part.is_done}, {"attempts", part.attempts}, {"error", printable(part.error)}, {"step", part.step}});
}

}  // namespace convoy
