#include "stand_in/settings.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <sstream>

namespace stand_in {
namespace {

std::string text_setting(std::string_view name, const char* fallback) {
  const char* value = std::getenv(fmt::format("CONVOY_STAND_IN_{}", name).c_str());
  return value != nullptr && *value != '\0' ? value : fallback;
}

[[noreturn]] void reject_setting(std::string_view name, std::string_view expected) {
  fmt::print(stderr, "stand-in: CONVOY_STAND_IN_{} is \"{}\", but must be {}\n", name, text_setting(name, ""),
             expected);
  std::abort();
}

std::optional<int64_t> whole_number(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 0) return std::nullopt;
  return value;
}

int64_t number_setting(std::string_view name, int64_t fallback, int64_t most = INT32_MAX) {
  const std::optional<int64_t> value = whole_number(text_setting(name, std::to_string(fallback).c_str()));
  if (!value || *value > most) reject_setting(name, fmt::format("a whole number from 0 to {}", most));
  return *value;
}

/// The list ends before its first entry that names no device, and one that repeats a device hides them all.
std::vector<int> visible_among(int count) {
  std::vector<int> visible;
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) {
    for (int index = 0; index < count; ++index) visible.push_back(index);
    return visible;
  }
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    const std::optional<int64_t> index = whole_number(entry);
    if (!index || *index >= count) break;
    if (std::find(visible.begin(), visible.end(), *index) != visible.end()) return {};
    visible.push_back(static_cast<int>(*index));
  }
  return visible;
}

Settings read_settings() {
  const std::string capability = text_setting("CAPABILITY", "9.0");
  const size_t dot = capability.find('.');
  const auto major = whole_number(capability.substr(0, dot));
  const auto minor = dot == std::string::npos ? std::nullopt : whole_number(capability.substr(dot + 1));
  if (!major || !minor) reject_setting("CAPABILITY", "like 8.6");
  const std::string order = text_setting("ORDER", "late");
  if (order != "late" && order != "early") reject_setting("ORDER", "late or early");
  const char* tf32_override = std::getenv("NVIDIA_TF32_OVERRIDE");

  return {.visible_devices = visible_among(static_cast<int>(number_setting("DEVICES", 2, 64))),
          .device_bytes = number_setting("MEMORY_MB", 1024, 1 << 18) << 20,
          .major = static_cast<int>(*major),
          .minor = static_cast<int>(*minor),
          .driver_version = static_cast<int>(number_setting("DRIVER", CUDART_VERSION)),
          .early = order == "early",
          .no_algorithms = number_setting("NO_ALGORITHMS", 0, 1) == 1,
          .tf32 = *major >= 8 && (tf32_override == nullptr || std::string_view(tf32_override) != "0"),
          .trace = number_setting("TRACE", 0, 1) == 1,
          .fault_at = number_setting("FAULT_AT", 0),
          .nccl_error_at = number_setting("NCCL_ERROR_AT", 0),
          .counts_file = text_setting("COUNTS", "")};
}

}  // namespace

const Settings& settings() {
  static const auto* const kSettings = new Settings(read_settings());
  return *kSettings;
}

}  // namespace stand_in
