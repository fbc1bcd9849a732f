// Importing the ops of transformers. tests/pytorch compares whole networks with PyTorch.

#include <gtest/gtest.h>

#include "support/onnx_builder.h"

namespace convoy {
namespace {

constexpr int64_t kAttentionOpset = 23;

TEST(OnnxAttention, AProductOnASequenceIsADenseLayer) {
  OnnxBuilder net({0, 5, 4});
  net.floats("w", {4, 3}).floats("b", {3}).node("a MatMul x w").node("y Add a b");
  EXPECT_EQ(net.layers(), "transpose [1, 0]; dense; flatten, channels last");
}

TEST(OnnxAttention, AnRmsNormTakesNoBias) {
  OnnxBuilder net({0, 2}, kAttentionOpset);
  net.floats("w", {2}, {2, 3}).floats("b", {2}, {10, 20});
  net.node("a RMSNormalization x w", {"name: 'epsilon' f: 1e-12"}).node("y Add a b");
  const std::vector<float> found = run_onnx(net.open(), {1, 7}, 1);
  EXPECT_NEAR(found.at(0), 10 + 2 * 0.2, 1e-5);
  EXPECT_NEAR(found.at(1), 20 + 3 * 1.4, 1e-5);
}

// With queries of zero, each token gets the mean of the values that it sees.
TEST(OnnxAttention, AConstantMaskMayBeCausal) {
  const auto masked_by = [](const std::vector<float>& mask) {
    auto net = std::make_unique<OnnxBuilder>(Shape{0, 2, 2}, kAttentionOpset);
    net->floats("zero", {}, {0}).floats("mask", {2, 2}, mask).node("q Mul x zero");
    net->node("y Attention q x x mask", {setting("q_num_heads", 2), setting("kv_num_heads", 2)});
    return net;
  };
  EXPECT_EQ(run_onnx(masked_by({0, 0, 0, 0})->open(), {1, 2, 5, 8}, 1), (std::vector<float>{3, 5, 3, 5}));
  EXPECT_EQ(run_onnx(masked_by({0, -1e9, 0, 0})->open(), {1, 2, 5, 8}, 1), (std::vector<float>{1, 2, 3, 5}));
  EXPECT_TRUE(mentions(masked_by({0, -1, 0, 0})->error(), "a constant mask that is not causal"));
}

TEST(OnnxAttention, WhatNoLayerComputesIsRefused) {
  const auto error_for = [](const char* line, const std::vector<std::string>& attributes = {}) {
    OnnxBuilder net({0, 2, 3, 4}, kAttentionOpset);
    net.input("longer", {0, 2, 5, 4}).input("bias", {0, 1, 1, 3});
    return net.input("pairs", {0, 1, 3, 3}, onnx::Tensor::BOOL).node(line, attributes).error();
  };
  EXPECT_TRUE(mentions(error_for("y Attention x longer longer"), "whose length or width is not the queries'"));
  EXPECT_TRUE(mentions(error_for("y Attention x x x bias"), "other than booleans"));
  EXPECT_TRUE(mentions(error_for("y Attention x x x pairs"), "[batch, 1, 1, tokens]"));
  EXPECT_TRUE(mentions(error_for("y Attention x x x bias x x"), "a cache"));
  EXPECT_TRUE(mentions(error_for("y Attention x x x", {"name: 'softcap' f: 30"}), "softcap"));
}

}  // namespace
}  // namespace convoy
