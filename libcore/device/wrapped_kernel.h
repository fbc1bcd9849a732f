#pragma once

#include <memory>

#include "base/function_ref.h"
#include "device/kernel.h"

namespace convoy {

/// Makes the kernel that another one runs.
using KernelMaker = FunctionRef<std::unique_ptr<Kernel>(const KernelSpec&)>;

/// A kernel that does more around another one's run(), and shares its packed weights.
class WrappedKernel : public Kernel {
 public:
  int64_t scratch_bytes() const override { return inner_->scratch_bytes(); }
  int64_t packed_bytes() const override { return inner_->packed_bytes(); }
  int64_t packed_parts() const override { return inner_->packed_parts(); }
  void pack(const KernelArgs& args, int64_t part, std::byte* packed) override { inner_->pack(args, part, packed); }

 protected:
  explicit WrappedKernel(std::unique_ptr<Kernel> inner = nullptr) : inner_(std::move(inner)) {}

  std::unique_ptr<Kernel> inner_;
};

}  // namespace convoy
