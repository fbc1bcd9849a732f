#include <gtest/gtest.h>

#include <cmath>

#include "device/cuda_devices.h"
#include "device/kernel_harness.h"

namespace convoy {
namespace {

struct WorkedUpdate {
  UpdateRule rule;
  Floats weights;  ///< after each step
};

/// By the formulas in torch.optim's documentation, for a weight of 1 and the gradients 0.5, -2 and 0.25.
std::vector<WorkedUpdate> worked_updates() {
  return {
      {{OptimizerKind::Sgd, 0.1, 0, 0}, {0.95, 1.15, 1.125}},
      {{OptimizerKind::Sgd, 0.1, 0.9, 0}, {0.95, 1.105, 1.2195}},
      {{OptimizerKind::Sgd, 0.1, 0.9, 0.2}, {0.93, 1.0484, 1.108992}},
      {{OptimizerKind::Sgd, 0.1, 0, 0.2, 1, 2}, {0.88, 1.2624, 1.187152}},
      {{OptimizerKind::Adam, 0.1, 0.9, 0}, {0.9, 0.95595035, 0.99119083}},
      {{OptimizerKind::Adam, 0.1, 0.8, 0.2}, {0.9, 0.95075789, 0.97092294}},
      {{OptimizerKind::AdamW, 0.1, 0.9, 0.2}, {0.88, 0.91835035, 0.93522382}},
  };
}

/// The weights after one step with each gradient.
Floats updated(const Device& device, UpdateRule rule, const Floats& start, const std::vector<Floats>& gradients,
               Range slice) {
  const GuardedBuffer weights(device, start, true);
  const GuardedBuffer exp_avg(device, Floats(start.size()), true);
  const GuardedBuffer exp_avg_sq(device, Floats(start.size()), true);
  for (const Floats& values : gradients) {
    const GuardedBuffer gradient(device, values, false);
    device.update(rule,
                  {weights.floats(), gradient.floats(), rule.needs_exp_avg() ? exp_avg.floats() : nullptr,
                   rule.needs_exp_avg_sq() ? exp_avg_sq.floats() : nullptr},
                  slice);
    ++rule.step;
  }
  EXPECT_TRUE(weights.guards_hold() && exp_avg.guards_hold() && exp_avg_sq.guards_hold());
  return weights.values();
}

TEST(Optimizer, ReferenceFollowsPyTorchsFormulas) {
  const std::unique_ptr<Device> device = make_device(DeviceKind::Reference);
  for (const auto& [rule, weights] : worked_updates()) {
    std::vector<Floats> gradients;
    for (const float gradient : {0.5F, -2.0F, 0.25F}) {
      gradients.push_back({gradient});
      EXPECT_FLOAT_EQ(updated(*device, rule, {1}, gradients, {0, 1})[0], weights[gradients.size() - 1])
          << kOptimizerNames.name(rule.kind) << ", step " << gradients.size();
    }
  }
}

void expect_the_references_updates(const Device& device) {
  const std::unique_ptr<Device> reference = make_device(DeviceKind::Reference);
  for (const Range slice : {Range{16, 16}, Range{0, 1}, Range{16, 53}, Range{32, 20'011}}) {
    const int64_t size = slice.end + 40;
    Floats start = random_floats(size, RandomKey(1));
    std::vector<Floats> gradients(5);
    for (size_t step = 0; step < gradients.size(); ++step) {
      gradients[step] = random_floats(size, RandomKey(2).with(step));
      start[17] = gradients[step][17] = 0;       // a gap between parameters
      start[18] = gradients[step][18] *= 1e-8F;  // where Adam's epsilon counts
    }
    for (const WorkedUpdate& worked : worked_updates()) {
      const Floats expected = updated(*reference, worked.rule, start, gradients, slice);
      const Floats found = updated(device, worked.rule, start, gradients, slice);
      for (int64_t i = 0; i < size; ++i) {
        const bool moves = i >= slice.begin && i < slice.end && i != 17;
        ASSERT_NEAR(found[i], moves ? expected[i] : start[i], moves ? 2e-6 : 0)
            << kOptimizerNames.name(worked.rule.kind) << ", value " << i;
      }
    }
  }
}

TEST(Optimizer, CpuMatchesTheReferenceAndKeepsToItsSlice) { on_every_cpu(expect_the_references_updates); }
TEST(Optimizer, CudaMatchesTheReferenceAndKeepsToItsSlice) { on_cuda(Precision::F32, expect_the_references_updates); }

template <typename Check>
void on_every_device(const Check& check) {
  check(*make_device(DeviceKind::Reference));
  on_every_cpu(check);
}

void expect_sums_and_squares(const Device& device) {
  for (const Range slice : {Range{16, 16}, Range{0, 1}, Range{16, 53}, Range{32, 5003}}) {
    const Floats start = random_floats(slice.end + 40, RandomKey(1));
    const Floats addend = random_floats(slice.end + 40, RandomKey(2));
    const GuardedBuffer other(device, addend, false);
    for (const int others : {0, 1, 4}) {
      const GuardedBuffer total(device, start, true);
      const double squares = device.reduce(total.floats(), std::vector<const float*>(others, other.floats()), slice);
      const Floats found = total.values();
      double expected_squares = 0;
      for (int64_t i = 0; i < std::ssize(start); ++i) {
        const bool inside = i >= slice.begin && i < slice.end;
        ASSERT_NEAR(found[i], start[i] + (inside ? others * double{addend[i]} : 0), inside ? 1e-6 : 0) << i;
        if (inside) expected_squares += double{found[i]} * found[i];
      }
      EXPECT_NEAR(squares, expected_squares, 1e-5 * expected_squares);
    }
  }
}

TEST(Reduce, AddsTheSliceAndReturnsItsSquares) { on_every_device(expect_sums_and_squares); }
TEST(Reduce, CudaAddsTheSliceAndReturnsItsSquares) { on_cuda(Precision::F32, expect_sums_and_squares); }

void expect_one_pass_to_equal_two(const Device& device) {
  const Range slice{32, 20'011};
  const Floats start = random_floats(slice.end + 40, RandomKey(1));
  for (const WorkedUpdate& worked : worked_updates()) {
    const auto after = [&](bool is_fused) {
      const GuardedBuffer total(device, random_floats(std::ssize(start), RandomKey(3)), true);
      const GuardedBuffer weights(device, start, true);
      const GuardedBuffer exp_avg(device, Floats(start.size()), true);
      const GuardedBuffer exp_avg_sq(device, Floats(start.size()), true);
      const UpdateArrays arrays{weights.floats(), total.floats(), exp_avg.floats(), exp_avg_sq.floats()};
      if (is_fused) {
        EXPECT_TRUE(device.checked_update(worked.rule, arrays, slice));
      } else {
        device.update(worked.rule, arrays, slice);
      }
      return weights.values();
    };
    EXPECT_TRUE(same_bits(after(true), after(false))) << kOptimizerNames.name(worked.rule.kind);
  }
}

TEST(Reduce, ACheckedUpdateGivesTheBitsOfAPlainOne) { on_every_device(expect_one_pass_to_equal_two); }

void expect_bad_values_to_show(const Device& device) {
  constexpr int64_t kSize = 4133;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const float bad : {kNan, kInfinity, -kInfinity}) {
    for (const int64_t place : {int64_t{0}, int64_t{2047}, int64_t{2048}, kSize - 1}) {
      Floats values(kSize, 1);
      values[place] = bad;
      const GuardedBuffer spoilt(device, values, true);
      const GuardedBuffer total(device, Floats(kSize, 1), true);
      EXPECT_FALSE(std::isfinite(device.reduce(spoilt.floats(), {}, {0, kSize}))) << bad << " at " << place;
      EXPECT_FALSE(std::isfinite(device.reduce(total.floats(), std::vector<const float*>{spoilt.floats()}, {0, kSize})))
          << bad << " at " << place;
      const GuardedBuffer weights(device, Floats(kSize), true);
      EXPECT_FALSE(device.checked_update({OptimizerKind::Sgd, 0.1, 0}, {weights.floats(), spoilt.floats()}, {0, kSize}))
          << bad << " at " << place;
    }
  }
}

TEST(Reduce, IsNotFiniteIfAnyValueIsNot) { on_every_device(expect_bad_values_to_show); }
TEST(Reduce, CudaIsNotFiniteIfAnyValueIsNot) { on_cuda(Precision::F32, expect_bad_values_to_show); }

}  // namespace
}  // namespace convoy
