#pragma once

#include <optional>

#include "base/bytes.h"

namespace convoy {

/// Decompresses LZF, which h5py has built in. Returns nothing if `packed` is damaged, or expands past `most_bytes`.
std::optional<Bytes> unpack_lzf(ByteView packed, size_t most_bytes);

}  // namespace convoy
