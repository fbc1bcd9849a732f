// libFuzzer's entry points. CONVOY_FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const convoy::fuzz::Target kTarget = [] {
    const char* name = std::getenv("CONVOY_FUZZ_TARGET");
    convoy::ensure(name != nullptr && convoy::fuzz::targets().contains(name), "CONVOY_FUZZ_TARGET names a target");
    return convoy::fuzz::targets().at(name);
  }();
  convoy::fuzz::feed(kTarget, std::as_bytes(std::span(data, size)));
  return 0;
}
