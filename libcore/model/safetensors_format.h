#pragma once

#include <string_view>

#include "base/dtype.h"
#include "base/names.h"

// Constants that the safetensors reader and writer share. formats/model.md describes the format.

namespace convoy::safetensors {

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kMaxHeaderBytes = 100'000'000;
constexpr const char* kMetadataKey = "__metadata__";
constexpr const char* kChecksumKey = "convoy.checksum";

// The seal: how the header of a file with convoy's checksum starts. No other writer puts a space before the colon. So a
// file that another program has saved again, keeping our metadata, lacks the seal, and its stale checksum is ignored.
constexpr std::string_view kSeal = R"({"__metadata__":{"convoy.checksum" :")";
constexpr size_t kChecksumDigits = 16;

constexpr EnumNames<DType, 13> kTypeCodes{
    {"BOOL", "U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64", "F16", "BF16", "F32", "F64"}};

}  // namespace convoy::safetensors
