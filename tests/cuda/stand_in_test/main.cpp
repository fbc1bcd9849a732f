#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  unsetenv("CUDA_VISIBLE_DEVICES");
  unsetenv("NVIDIA_TF32_OVERRIDE");
  testing::GTEST_FLAG(death_test_style) = "threadsafe";  // A new program, which has not read its settings yet.
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
