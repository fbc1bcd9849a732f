#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <span>
#include <thread>
#include <vector>

#include "device/cpu/cpu_device.h"
#include "device/device.h"

// Runs any kernel on any device, knowing only its op's signature.

namespace convoy {

using Floats = std::vector<float>;

/// A record's integers are kept as their bits.
using Tensors = std::map<Role, Floats>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

inline Floats random_floats(int64_t count, RandomKey key) {
  Floats values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<float>(2 * key.uniform(i) - 1);
  return values;
}

inline bool same_bits(std::span<const float> one, std::span<const float> other) {
  return one.size() == other.size() && (one.empty() || std::memcmp(one.data(), other.data(), one.size_bytes()) == 0);
}

inline int64_t tensor_size(const KernelSpec& spec, Role role, int64_t samples) {
  return value_count(spec.op, spec.input, role, spec.other) *
         (is_parameter(role) || is_parameter_gradient(role) ? 1 : samples);
}

/// Values in a device's memory, between two guards.
class GuardedBuffer {
 public:
  /// NaN shows up in the result of a stray read. Around what is written, a number also shows a stray addition.
  GuardedBuffer(const Device& device, const Floats& values, bool written)
      : device_(device),
        size_(values.size()),
        guard_(kGuardValues, written ? 1.2345F : kNan),
        memory_(device.allocate(4 * (size_ + 2 * kGuardValues))) {
    device.upload(guard_, memory_.floats());
    device.upload(values, floats());
    device.upload(guard_, floats() + size_);
  }

  float* floats() const { return memory_.floats() + kGuardValues; }
  std::byte* bytes() const { return reinterpret_cast<std::byte*>(floats()); }
  Floats values() const { return download(floats(), size_); }

  bool guards_hold() const {
    return same_bits(download(memory_.floats(), kGuardValues), guard_) &&
           same_bits(download(floats() + size_, kGuardValues), guard_);
  }

 private:
  // An odd multiple of the alignment, so that no kernel gets more than is promised.
  static constexpr size_t kGuardValues = 17 * kDeviceAlignment / 4;

  Floats download(const float* source, size_t count) const {
    Floats values(count);
    device_.download(source, values);
    return values;
  }

  const Device& device_;
  size_t size_;
  Floats guard_;
  DeviceBuffer memory_;
};

struct CallSettings {
  int64_t samples = 1;
  bool accumulate = false;
  bool in_place = false;
  int64_t first_position = 11;
  float loss_scale = 0.75;
  RandomKey key{7};
};

class KernelHarness {
 public:
  KernelHarness(const Device& device, KernelSpec spec)
      : device_(device),
        spec_(std::move(spec)),
        signature_(signature_of(spec_.op, spec_.pass)),
        kernel_(device.make_kernel(spec_)),
        packed_(device, Floats(ceil_div(kernel_->packed_bytes(), 4)), true) {}

  /// Returns what the kernel writes, and fails the test if it changes anything else. `given` has what it reads, and
  /// the gradients to accumulate to.
  Tensors run(const Tensors& given, const CallSettings& settings) {
    std::map<Role, GuardedBuffer> buffers;
    const auto home_of = [&](Role role) {
      return settings.in_place && role == signature_.writes[0] ? signature_.reads[0] : role;
    };
    for (const Role role : signature_.reads)
      buffers.try_emplace(role, device_, given.at(role), is_reused(role, settings));
    for (const Role role : signature_.writes) {
      const Floats blank(tensor_size(spec_, role, settings.samples), kNan);
      const bool adds = settings.accumulate && is_parameter_gradient(role);
      buffers.try_emplace(home_of(role), device_, adds ? given.at(role) : blank, true);
    }
    const GuardedBuffer scratch(device_, Floats(ceil_div(kernel_->scratch_bytes(), 4), kNan), true);

    KernelArgs args{.scratch = scratch.bytes(),
                    .packed = kernel_->packed_bytes() > 0 ? packed_.bytes() : nullptr,
                    .samples = settings.samples,
                    .first_position = settings.first_position,
                    .key = settings.key,
                    .loss_scale = settings.loss_scale,
                    .accumulate = settings.accumulate};
    for (const auto* roles : {&signature_.reads, &signature_.writes}) {
      for (const Role role : *roles) args.operands[static_cast<size_t>(role)] = buffers.at(home_of(role)).floats();
    }
    if (args.packed != nullptr) kernel_->pack(args[Role::Weight], packed_.bytes());
    const Floats packed = packed_.values();
    kernel_->run(args);

    EXPECT_TRUE(scratch.guards_hold()) << "it overran its scratch";
    EXPECT_TRUE(packed_.guards_hold()) << "it overran its packed weights";
    EXPECT_TRUE(same_bits(packed_.values(), packed)) << "it changed the packed weights, which workers share";
    for (const auto& [role, buffer] : buffers)
      EXPECT_TRUE(buffer.guards_hold()) << "it overran " << kRoleNames.name(role);
    for (const Role role : signature_.reads) {
      EXPECT_TRUE(is_reused(role, settings) || same_bits(buffers.at(role).values(), given.at(role)))
          << "it changed " << kRoleNames.name(role);
    }
    Tensors written;
    for (const Role role : signature_.writes) written[role] = buffers.at(home_of(role)).values();
    return written;
  }

 private:
  bool is_reused(Role read, const CallSettings& settings) const {
    return settings.in_place && read == signature_.reads[0];
  }

  const Device& device_;
  KernelSpec spec_;
  Signature signature_;
  std::unique_ptr<Kernel> kernel_;
  GuardedBuffer packed_;
};

inline Tensors run_on_reference(const Op& op, const Shape& input, Pass pass, const Tensors& given,
                                const CallSettings& settings = {}, const Shape& other = {}) {
  const std::unique_ptr<Device> device = make_device(DeviceKind::Reference);
  return KernelHarness(*device, {op, pass, input, {settings.samples}, false, other}).run(given, settings);
}

/// Calls `check(device)` on each instruction set in a worker of one thread, and on the best in a worker of three.
template <typename Check>
void on_every_cpu(const Check& check) {
  for (const int threads : {1, 3}) {
    // A thread of its own, because entering a worker changes how that thread rounds denormals.
    std::thread([&] {
      for (const std::string& instruction_set : cpu_instruction_sets()) {
        SCOPED_TRACE(instruction_set + ", threads: " + std::to_string(threads));
        use_cpu_instruction_set(instruction_set);
        const std::unique_ptr<Device> device = make_device(DeviceKind::Cpu);
        device->enter_worker(threads);
        EXPECT_NO_THROW(check(*device));
        if (threads > 1) break;
      }
      use_cpu_instruction_set("");
    }).join();
  }
}

}  // namespace convoy
