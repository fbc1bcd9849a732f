#pragma once

#include "base/error.h"
#include "device/kernel.h"

namespace convoy {

/// The input of an Embedding. Throws Error if it has 16 bits, which cannot hold every index.
inline const float* embedding_indices(const KernelArgs& args) {
  if (!args.is_narrow(Role::Input)) return args[Role::Input];
  throw Error("an embedding's indices would be rounded to 16 bits",
              "let it read an input of the network directly, or use --precision f32");
}

}  // namespace convoy
