#pragma once

#include <map>
#include <string>

#include "base/io/file.h"

// Each target reads one file as the tools would. It may throw Error; any other exception is a finding, and so is a
// crash, a hang or a large allocation. It may write in the file's folder.

namespace convoy::fuzz {

using Target = void (*)(const Path& file, size_t variant);

/// A target may take its options from `variant`, and has no more than this many sets of them.
constexpr size_t kVariants = 12;

void read_shard(const Path& file, size_t variant);
void read_safetensors(const Path& file, size_t variant);
void read_onnx(const Path& file, size_t variant);
void read_hub_settings(const Path& file, size_t variant);
void read_table(const Path& file, size_t variant);
void read_cells(const Path& file, size_t variant);
void read_target_file(const Path& file, size_t variant);
void read_json(const Path& file, size_t variant);
void read_parquet(const Path& file, size_t variant);
void read_archive(const Path& file, size_t variant);
void read_npy(const Path& file, size_t variant);
void read_npz(const Path& file, size_t variant);
void read_pickle(const Path& file, size_t variant);
void read_lzf(const Path& file, size_t variant);
void read_idx(const Path& file, size_t variant);
void read_libsvm(const Path& file, size_t variant);
void read_cifar(const Path& file, size_t variant);
void read_bmp(const Path& file, size_t variant);
void read_tokenizer(const Path& file, size_t variant);

/// By the names of their folders of seeds and findings.
const std::map<std::string, Target>& targets();

/// Gives a target these bytes as a file, and returns whether it accepted them.
bool feed(Target target, ByteView content, size_t variant);

}  // namespace convoy::fuzz
