#include "targets.h"

#include "support/temp_folder.h"

namespace convoy::fuzz {

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> kTargets{{"shard", read_shard},     {"safetensors", read_safetensors},
                                                      {"onnx", read_onnx},       {"table", read_table},
                                                      {"cells", read_cells},     {"target_file", read_target_file},
                                                      {"json", read_json},       {"parquet", read_parquet},
                                                      {"archive", read_archive}, {"npy", read_npy},
                                                      {"npz", read_npz},         {"idx", read_idx},
                                                      {"libsvm", read_libsvm},   {"cifar", read_cifar},
                                                      {"bmp", read_bmp},         {"pickle", read_pickle},
                                                      {"lzf", read_lzf},         {"tokenizer", read_tokenizer},
                                                      {"hub", read_hub_settings}};
  return kTargets;
}

bool feed(Target target, ByteView content, size_t variant) {
  static const TempFolder kFolder;
  try {
    target(put_file(kFolder / "input", text_of(content)), variant);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace convoy::fuzz
