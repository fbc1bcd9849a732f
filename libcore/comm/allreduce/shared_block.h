#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace convoy {

/// Zeroed memory that several processes of one host map. It has no name in any file system, so it takes no space in
/// /dev/shm, and it is freed when its last user ends, even by a crash.
class SharedBlock {
 public:
  /// Lets another process find a block, while the block's creator holds it. A default Address matches no block.
  struct Address {
    int process = -1;
    int descriptor = -1;
    uint64_t device = 0;
    uint64_t inode = 0;
  };

  /// make() and find() return null if the system refuses.
  static std::unique_ptr<SharedBlock> make(size_t size);
  static std::unique_ptr<SharedBlock> find(const Address& address);

  ~SharedBlock();
  SharedBlock(const SharedBlock&) = delete;
  SharedBlock& operator=(const SharedBlock&) = delete;

  const Address& address() const { return address_; }
  std::span<std::byte> bytes() const { return bytes_; }

  /// Allocates the pages of a part near the caller's core, or returns false. Touching a part that no process has
  /// reserved can raise SIGBUS.
  bool reserve(size_t offset, size_t size) const;

 private:
  explicit SharedBlock(int descriptor);
  bool map();

  Address address_;
  std::span<std::byte> bytes_;
};

}  // namespace convoy
