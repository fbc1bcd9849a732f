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

constexpr EnumNames<DType, 13> kTypeCodes{by_enum<DType, std::string_view>({{DType::Bool, "BOOL"},
                                                                            {DType::U8, "U8"},
                                                                            {DType::I8, "I8"},
                                                                            {DType::U16, "U16"},
                                                                            {DType::I16, "I16"},
                                                                            {DType::U32, "U32"},
                                                                            {DType::I32, "I32"},
                                                                            {DType::U64, "U64"},
                                                                            {DType::I64, "I64"},
                                                                            {DType::F16, "F16"},
                                                                            {DType::BF16, "BF16"},
                                                                            {DType::F32, "F32"},
                                                                            {DType::F64, "F64"}})};

}  // namespace convoy::safetensors
