#include "base/io/record_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/output_file.h"

namespace convoy {
namespace {

constexpr int kRecordVersion = 1;

}  // namespace

void write_record(const Path& file, Json record) {
  record["format_version"] = kRecordVersion;
  write_whole_file(file, bytes_of(record.dump(2) + '\n'));
}

bool read_record(const Path& file, const char* cure, FunctionRef<void(const ParsedJson&)> read) {
  if (!std::filesystem::exists(file)) return false;
  const std::string text = read_text_file(file);
  const auto damaged = [&](std::string_view reason) {
    return Error(fmt::format("{} is damaged: {}", file.string(), reason), cure);
  };
  try {
    const ParsedJson record = parse_json(text);
    if (record.at("format_version") == kRecordVersion) {
      read(record);
      return true;
    }
  } catch (const ParsedJson::exception& error) {
    const std::string_view reason = error.what();
    throw damaged(reason.substr(reason.find(' ') + 1));  // without the JSON library's error code
  } catch (const Error& error) {
    throw damaged(error.what());
  }
  throw Error(fmt::format("{} is not in format {}, which this convoy reads", file.string(), kRecordVersion),
              "use a newer convoy");
}

}  // namespace convoy
