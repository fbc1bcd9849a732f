#include "ingest/sparse/entry_sorter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ingest/bad_sample.h"

namespace convoy {
namespace {

constexpr size_t kLongestEntryRun = size_t{1} << 16;

}  // namespace

void EntrySorter::add(int64_t sample, const FoundEntry& entry) {
  if (sample != run_sample_ || run_.size() == kLongestEntryRun) close_run();
  run_sample_ = sample;
  run_.push_back(entry);
}

void EntrySorter::close_run() {
  if (!run_.empty()) runs_.add({.source = run_sample_, .inputs = {std::as_bytes(std::span(run_))}});
  run_.clear();
}

void EntrySorter::reject(int64_t sample, const Error& problem) {
  if (rejected_.insert(sample).second) sink_.reject(problem);
}

void EntrySorter::drain(int64_t samples, Take take, Repeat repeat) {
  close_run();
  int64_t next = 0;
  Bytes list;
  const auto give_until = [&](int64_t end) {
    for (; next < end; ++next, run_.clear()) {
      std::ranges::sort(run_, {}, [](const FoundEntry& entry) { return std::pair(entry.place, entry.origin); });
      if (const auto twin = std::ranges::adjacent_find(run_, {}, &FoundEntry::place); twin != run_.end())
        reject(next, repeat(next, twin[0], twin[1]));
      std::erase_if(run_, [](const FoundEntry& entry) { return entry.value == 0; });
      list.clear();
      for (const FoundEntry& entry : run_) append_value(list, entry.place);
      for (const FoundEntry& entry : run_) append_value(list, entry.value);
      take(next, rejected_.contains(next) ? std::nullopt : std::optional<ByteView>(list));
    }
  };
  runs_.drain([&](const Sample& run) {
    give_until(run.source);
    for (size_t at = 0; at < run.inputs[0].size(); at += sizeof(FoundEntry))
      run_.push_back(load<FoundEntry>(&run.inputs[0][at]));
  });
  give_until(samples);
}

uint32_t checked_index(double index, int64_t count, const char* name) {
  if (index >= 0 && index < static_cast<double>(count) && index == std::floor(index))
    return static_cast<uint32_t>(index);
  if (std::isnan(index)) throw BadSample(fmt::format("its {} is not a number", name), "give it one");
  throw BadSample(fmt::format("its {} is {}, and not a whole number from 0 to {}", name, index, count - 1),
                  "count from 0, and check the sizes");
}

float checked_value(double value) {
  if (std::isfinite(static_cast<float>(value))) return static_cast<float>(value);
  throw BadSample("its value is not a finite number within float32", "replace such values, or leave them out");
}

}  // namespace convoy
