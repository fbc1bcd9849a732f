// libFuzzer's entry points. CONVOY_FUZZ_TARGET names the target.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "onnx_mutation.h"
#include "targets.h"

namespace {

convoy::fuzz::Target chosen_target() {
  static const convoy::fuzz::Target kTarget = [] {
    const char* name = std::getenv("CONVOY_FUZZ_TARGET");
    convoy::ensure(name != nullptr && convoy::fuzz::targets().contains(name), "CONVOY_FUZZ_TARGET names a target");
    return convoy::fuzz::targets().at(name);
  }();
  return kTarget;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
#pragma GCC visibility push(default)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  convoy::fuzz::feed(chosen_target(), std::as_bytes(std::span(data, size)), size % convoy::fuzz::kVariants);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (chosen_target() != convoy::fuzz::read_onnx || seed % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  const auto model = convoy::fuzz::mutated_onnx(convoy::text_of(std::as_bytes(std::span(data, size))), seed);
  if (!model || model->size() > most) return LLVMFuzzerMutate(data, size, most);
  return std::ranges::copy(*model, data).out - data;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
