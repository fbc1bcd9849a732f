#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "device/accelerator.h"
#include "device/cpu/cpu_device.h"
#include "device/device.h"

// Runs any kernel on any device, knowing only its op's signature.

namespace convoy {

constexpr bool is_parameter_gradient(Role role) { return role == Role::WeightGradient || role == Role::BiasGradient; }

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

/// For all that the pass reads and writes.
inline Tensors random_operands(const KernelSpec& spec, int64_t samples, RandomKey key) {
  const Signature signature = signature_of(spec.op, spec.pass);
  Tensors tensors;
  for (const auto* roles : {&signature.reads, &signature.writes}) {
    for (const Role role : *roles)
      tensors[role] = random_floats(tensor_size(spec, role, samples), key.with(kRoleNames.name(role)));
  }
  return tensors;
}

/// Values in a device's memory, between two guards.
class GuardedBuffer {
 public:
  /// NaN shows up in the result of a stray read. Around what is written, a number also shows a stray addition.
  GuardedBuffer(const Device& device, const Floats& values, bool written, bool are_activations = false)
      : device_(device),
        is_narrow_(are_activations && device.has_narrow_activations()),
        size_(values.size()),
        guard_(is_narrow_ ? 2 * kGuardFloats : kGuardFloats, written ? 1.2345F : kNan),
        memory_(device.allocate(4 * (size_ + 2 * kGuardFloats))) {
    Floats all = guard_;
    all.insert(all.end(), values.begin(), values.end());
    all.insert(all.end(), guard_.begin(), guard_.end());
    if (is_narrow_) {
      device.upload_activations(all, memory_.floats());
    } else {
      device.upload(all, memory_.floats());
    }
    first_ = is_narrow_ ? download() : std::move(all);
  }

  float* floats() const { return memory_.floats() + kGuardFloats; }
  std::byte* bytes() const { return reinterpret_cast<std::byte*>(floats()); }
  bool is_narrow() const { return is_narrow_; }

  Floats values() const {
    const Floats all = download();
    return {all.begin() + std::ssize(guard_), all.end() - std::ssize(guard_)};
  }

  bool is_unchanged() const { return same_bits(download(), first_); }

  bool guards_hold() const {
    const Floats all = download();
    const size_t guard = guard_.size();
    return same_bits(std::span(all).first(guard), std::span(first_).first(guard)) &&
           same_bits(std::span(all).last(guard), std::span(first_).last(guard));
  }

 private:
  // An odd multiple of the alignment, so that no kernel gets more than is promised.
  static constexpr size_t kGuardFloats = 17 * kDeviceAlignment / 4;

  /// With the guards.
  Floats download() const {
    Floats all(size_ + 2 * guard_.size());
    if (is_narrow_) {
      device_.download_activations(memory_.floats(), all);
    } else {
      device_.download(memory_.floats(), all);
    }
    return all;
  }

  const Device& device_;
  bool is_narrow_;
  size_t size_;
  Floats guard_;
  DeviceBuffer memory_;
  Floats first_;
};

struct CallSettings {
  int64_t samples = 1;
  bool accumulate = false;
  bool in_place = false;
  int64_t first_position = 11;
  float loss_scale = 0.75;
  RandomKey key{7};

  // For an accelerator.
  bool is_recorded = false;
  std::optional<LiveStep> live;  ///< put in place only after the recording
  uint64_t layer_key = 0;
};

class KernelHarness {
 public:
  KernelHarness(const Device& device, KernelSpec spec)
      : device_(device),
        spec_(std::move(spec)),
        signature_(signature_of(spec_.op, spec_.pass, spec_.fusion)),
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
      buffers.try_emplace(role, device_, given.at(role), is_reused(role, settings), is_activation(spec_.op, role));
    for (const Role role : signature_.writes) {
      const Floats blank(tensor_size(spec_, role, settings.samples), kNan);
      const bool adds = settings.accumulate && is_parameter_gradient(role);
      buffers.try_emplace(home_of(role), device_, adds ? given.at(role) : blank, true, is_activation(spec_.op, role));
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
      for (const Role role : *roles)
        args.bind(role, buffers.at(home_of(role)).floats(), buffers.at(home_of(role)).is_narrow());
    }
    for (int64_t part = 0; args.packed != nullptr && part < kernel_->packed_parts(); ++part)
      kernel_->pack(args, part, packed_.bytes());
    const Floats packed = packed_.values();
    call(args, settings);

    EXPECT_TRUE(scratch.guards_hold()) << "it overran its scratch";
    EXPECT_TRUE(packed_.guards_hold()) << "it overran its packed weights";
    EXPECT_TRUE(same_bits(packed_.values(), packed)) << "it changed the packed weights, which workers share";
    for (const auto& [role, buffer] : buffers)
      EXPECT_TRUE(buffer.guards_hold()) << "it overran " << kRoleNames.name(role);
    for (const Role role : signature_.reads) {
      EXPECT_TRUE(is_reused(role, settings) || buffers.at(role).is_unchanged())
          << "it changed " << kRoleNames.name(role);
    }
    Tensors written;
    for (const Role role : signature_.writes) written[role] = buffers.at(home_of(role)).values();
    return written;
  }

 private:
  void call(KernelArgs args, const CallSettings& settings) {
    if (!settings.is_recorded) return kernel_->run(args);
    const DeviceBuffer live = device_.allocate(settings.live ? sizeof(LiveStep) : 0);
    args.live = reinterpret_cast<const LiveStep*>(live.bytes());
    args.layer_key = settings.layer_key;
    const std::unique_ptr<CapturedGraph> recording = device_.accelerator()->record([&] { kernel_->run(args); });
    if (settings.live) {
      Floats bits(sizeof(LiveStep) / sizeof(float));
      std::memcpy(bits.data(), &*settings.live, sizeof(LiveStep));
      device_.upload(bits, live.floats());
    }
    recording->replay();
    device_.accelerator()->drain();
  }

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

/// Calls `check(device)` in workers of one and of three threads. A processor without bf16 emulates it.
template <typename Check>
void on_bf16_cpu(const Check& check) {
  if (!allow_emulated_cpu_bf16(true)) GTEST_SKIP() << "emulating bf16 needs AVX2";
  for (const int threads : {1, 3}) {
    std::thread([&] {
      SCOPED_TRACE("bf16, threads: " + std::to_string(threads));
      const std::unique_ptr<Device> device = make_cpu_device(Precision::Bf16);
      device->enter_worker(threads);
      EXPECT_NO_THROW(check(*device));
    }).join();
  }
  allow_emulated_cpu_bf16(false);
}

template <typename Check>
void on_cpus(Precision precision, const Check& check) {
  precision == Precision::F32 ? on_every_cpu(check) : on_bf16_cpu(check);
}

}  // namespace convoy
