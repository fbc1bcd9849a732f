#pragma once

#include "device/kernel.h"

namespace convoy::cpu {

/// How an embedding's weight gradient can be cut. Its "channels" are the table's rows.
KernelCut cut_of_embedding(const KernelSpec& spec);

}  // namespace convoy::cpu
