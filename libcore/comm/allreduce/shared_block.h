#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace convoy {

/// Memory that several processes of one host map, at first all zeros. It has no name in any file system, so it takes
/// nothing from /dev/shm, and it goes with its last user however that one ends.
class SharedBlock {
 public:
  /// How another process finds a block, for as long as its maker has it. The default finds none.
  struct Address {
    int process = -1;
    int descriptor = -1;
    uint64_t device = 0;
    uint64_t inode = 0;
  };

  /// Both give null if the system will not have it.
  static std::unique_ptr<SharedBlock> make(size_t size);
  static std::unique_ptr<SharedBlock> find(const Address& address);

  ~SharedBlock();
  SharedBlock(const SharedBlock&) = delete;
  SharedBlock& operator=(const SharedBlock&) = delete;

  const Address& address() const { return address_; }
  std::span<std::byte> bytes() const { return bytes_; }

  /// Gives a part its pages, near the caller's core, or says that there are none. Touching a part that no process has
  /// reserved could raise SIGBUS.
  bool reserve(size_t offset, size_t size) const;

 private:
  explicit SharedBlock(int descriptor);
  bool map();

  Address address_;
  std::span<std::byte> bytes_;
};

}  // namespace convoy
