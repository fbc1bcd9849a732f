// ONNX's own test cases, from Debian's libonnx-testdata. Each must match, or be refused for a reason listed here.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "base/dtype.h"
#include "support/onnx_models.h"

namespace convoy {
namespace {

constexpr const char* kCaseFolder = "/usr/share/libonnx-testdata/data";

constexpr std::array kKnownReasons{
    "mode = \"cubic\"",
    "tf_crop_and_resize",
    "tf_half_pixel_for_nn",
    "integer types",
    "a tensor is empty",
    "a tensor of a type that is not supported",
    "rounding to bfloat16",
    "does not depend on any input",
    "start is not one fixed number",
    "is not a constant",
    "is not computed from the input's values",
    "other than of the data by constant weights",
    "weights that do not have two axes",
    "other than with one fixed number",
    "the exponent is not one fixed number",
    "a root, a power or a quotient of the data",
    "other than in a GELU",
    "other than at the end of a classifier",
    "a negative step",
    "a SplitToSequence that is given sizes",
    "several indices into the data",
    "a dropout's mask",
    "a pool's indices",
    "a norm's statistics",
    "a sample of its input has over 5 axes",
    "is not a tensor with axes",
};

/// Their listed outputs are those of a training step, with a random mask or the batch's statistics. Here an imported
/// model is run for inference.
const std::set<std::string> kTrainingCases{"test_batchnorm_epsilon_training_mode",
                                           "test_batchnorm_example_training_mode",
                                           "test_training_dropout",
                                           "test_training_dropout_default",
                                           "test_training_dropout_mask",
                                           "test_training_dropout_default_mask"};

/// It aligns the last corner of an output whose size is not yet rounded. PyTorch and ONNX Runtime round first.
constexpr const char* kDisputedCase = "test_resize_downsample_scales_linear_align_corners";

template <typename Message>
Message parsed(const Path& path) {
  Message message;
  EXPECT_TRUE(message.ParseFromString(content_of(path))) << path;
  return message;
}

/// Empty for a type that no case which is imported needs.
std::vector<float> floats_in(const onnx::Tensor& tensor) {
  static const std::map<int, DType> types{
      {onnx::Tensor::FLOAT, DType::F32},   {onnx::Tensor::BFLOAT16, DType::BF16}, {onnx::Tensor::DOUBLE, DType::F64},
      {onnx::Tensor::FLOAT16, DType::F16}, {onnx::Tensor::INT64, DType::I64},     {onnx::Tensor::INT32, DType::I32},
      {onnx::Tensor::BOOL, DType::Bool},   {onnx::Tensor::UINT8, DType::U8},      {onnx::Tensor::INT8, DType::I8},
      {onnx::Tensor::UINT16, DType::U16},  {onnx::Tensor::INT16, DType::I16},     {onnx::Tensor::UINT32, DType::U32},
      {onnx::Tensor::UINT64, DType::U64}};
  if (!types.contains(tensor.data_type())) return {};
  const DType dtype = types.at(tensor.data_type());
  std::vector<float> values(tensor.raw_data().size() / size_of(dtype));
  decode_values(dtype, bytes_of(tensor.raw_data()).data(), std::span(values));
  return values;
}

struct Case {
  std::string name;
  onnx::Model model;
  Path data;

  onnx::Tensor tensor(std::string_view kind, int index) const {
    auto stored = parsed<onnx::Tensor>(data / fmt::format("{}_{}.pb", kind, index));
    // The cases were written with NumPy, which has no bfloat16, so those tensors claim to be of uint16.
    const auto& declared = kind == "input" ? model.graph().input(index) : model.graph().output(index);
    if (declared.type().tensor_type().elem_type() == onnx::Tensor::BFLOAT16)
      stored.set_data_type(onnx::Tensor::BFLOAT16);
    return stored;
  }

  /// The model with one of its outputs, and with its inputs from `first_bound` on as initializers.
  onnx::Model bound(int output, int first_bound) const {
    onnx::Model result = model;
    onnx::Graph& graph = *result.mutable_graph();
    for (int i = first_bound; std::filesystem::exists(data / fmt::format("input_{}.pb", i)); ++i) {
      *graph.add_initializer() = tensor("input", i);
      graph.mutable_initializer()->rbegin()->set_name(graph.input(i).name());
    }
    graph.clear_output();
    *graph.add_output() = model.graph().output(output);
    return result;
  }
};

std::vector<Case> cases_of_claimed_ops() {
  const std::vector<std::string> ops = importable_onnx_ops();
  std::vector<Case> cases;
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
    for (const std::string& name : names_in(Path(kCaseFolder) / suite)) {
      const Path folder = Path(kCaseFolder) / suite / name;
      Case next{name, parsed<onnx::Model>(folder / "model.onnx"), folder / "test_data_set_0"};
      const auto is_claimed = [&](const onnx::Node& node) { return std::ranges::count(ops, node.op_type()) > 0; };
      const auto is_tensor = [](const onnx::ValueInfo& value) { return value.type().has_tensor_type(); };
      const onnx::Graph& graph = next.model.graph();
      if (std::ranges::all_of(graph.node(), is_claimed) && std::ranges::all_of(graph.input(), is_tensor))
        cases.push_back(std::move(next));
    }
  }
  return cases;
}

onnx::Node& add_node(onnx::Graph& graph, const char* op, const std::vector<std::string>& inputs,
                     const std::string& output) {
  onnx::Node& node = *graph.add_node();
  node.set_op_type(op);
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.add_output(output);
  return node;
}

void reshape(onnx::Graph& graph, const std::string& from, const Shape& shape, const std::string& to) {
  onnx::Tensor& sizes = *graph.add_initializer();
  sizes.set_name("the shape");
  sizes.set_data_type(onnx::Tensor::INT64);
  sizes.add_dims(std::ssize(shape));
  sizes.mutable_int64_data()->Add(shape.begin(), shape.end());
  add_node(graph, "Reshape", {from, sizes.name()}, to);
}

void make_row(onnx::ValueInfo& input, int64_t size) {
  input.set_name("the row");
  onnx::TensorShape& shape = *input.mutable_type()->mutable_tensor_type()->mutable_shape();
  shape.clear_dim();
  shape.add_dim()->set_dim_value(1);
  shape.add_dim()->set_dim_value(size);
}

/// The same model on a batch of one sample, which holds all of its input.
onnx::Model for_one_sample(onnx::Model model, const Shape& shape) {
  onnx::Graph& graph = *model.mutable_graph();
  reshape(graph, "the row", shape, graph.input(0).name());
  std::rotate(graph.mutable_node()->pointer_begin(), graph.mutable_node()->pointer_end() - 1,
              graph.mutable_node()->pointer_end());
  make_row(*graph.mutable_input(0), element_count(shape));
  return model;
}

/// With ONNX's own tolerance.
void expect_close(const std::vector<float>& found, const std::vector<float>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i] == expected[i] || (std::isnan(found[i]) && std::isnan(expected[i]))) continue;
    ASSERT_NEAR(found[i], expected[i], 1e-7 + 1e-3 * std::abs(expected[i])) << "at " << i;
  }
}

/// What the loss does with logits.
void take_log_softmax(std::vector<float>& values, int64_t samples) {
  const size_t width = values.size() / samples;
  for (size_t first = 0; first < values.size(); first += width) {
    const std::span row = std::span(values).subspan(first, width);
    const double largest = std::ranges::max(row);
    double sum = 0;
    for (const float value : row) sum += std::exp(value - largest);
    for (float& value : row) value = static_cast<float>(value - largest - std::log(sum));
  }
}

void check_as_layers(const TempFolder& folder, const Case& test, int output) {
  const onnx::Model model = test.bound(output, 1);
  const onnx::Tensor input = test.tensor("input", 0);
  const Shape shape(input.dims().begin(), input.dims().end());
  if (element_count(shape) == 0) throw Error("a tensor is empty");
  if (floats_in(input).empty()) throw Error("integer types, or others that are not floats");
  const bool is_log = model.graph().node().rbegin()->op_type() == "LogSoftmax";
  int64_t samples = shape.size() > 1 ? shape[0] : 1;
  std::vector<float> found;
  try {
    found = run_onnx(open_onnx(folder, model), floats_in(input), samples, is_log);
  } catch (const Error&) {
    samples = 1;
    found = run_onnx(open_onnx(folder, for_one_sample(model, shape)), floats_in(input), samples, is_log);
  }
  if (is_log) take_log_softmax(found, samples);
  expect_close(found, floats_in(test.tensor("output", output)));
}

/// With every input bound, the case is a constant, which is then added to a row of zeros.
void check_as_constant(const TempFolder& folder, const Case& test, int output) {
  const std::vector<float> expected = floats_in(test.tensor("output", output));
  if (expected.empty()) throw Error("a tensor is empty");
  onnx::Model model = test.bound(output, 0);
  onnx::Graph& graph = *model.mutable_graph();
  reshape(graph, graph.output(0).name(), {1, -1}, "the constant");
  graph.mutable_output(0)->set_name(add_node(graph, "Add", {"the row", "the constant"}, "the sum").output(0));
  make_row(*graph.add_input(), std::ssize(expected));
  graph.mutable_input()->rbegin()->mutable_type()->mutable_tensor_type()->set_elem_type(onnx::Tensor::FLOAT);
  expect_close(run_onnx(open_onnx(folder, model), std::vector<float>(expected.size()), 1), expected);
}

/// The message if one of its first `outputs` outputs is refused.
std::optional<std::string> refusal_of(const Case& test, int outputs,
                                      void (*check)(const TempFolder&, const Case&, int)) try {
  const TempFolder folder;
  for (int output = 0; output < outputs; ++output) check(folder, test, output);
  return std::nullopt;
} catch (const Error& error) {
  return error.what();
}

TEST(OnnxConformance, EachCaseOfTheClaimedOpsMatchesOrIsRefusedForAKnownReason) {
  if (!std::filesystem::exists(kCaseFolder)) GTEST_SKIP() << "libonnx-testdata is not installed";
  std::map<std::string, int> counts;
  const std::vector<Case> cases = cases_of_claimed_ops();
  for (const Case& test : cases) {
    SCOPED_TRACE(test.name);
    if (kTrainingCases.contains(test.name)) {
      ++counts["not run, as its output is that of training"];
      continue;
    }
    if (test.name == kDisputedCase) continue;
    const bool has_input = test.model.graph().input_size() > 0;
    const int outputs = test.model.graph().output_size();
    const auto refusal =
        has_input ? refusal_of(test, outputs, check_as_layers) : "is not computed from the input's values";
    const bool folds = !refusal_of(test, outputs, check_as_constant);
    const auto* reason = std::ranges::find_if(
        kKnownReasons, [&](const char* known) { return refusal && refusal->find(known) != std::string::npos; });
    if (!refusal || folds) {
      ++counts[refusal ? "match as constants only" : "match as layers"];
    } else if (outputs > 1 && has_input && !refusal_of(test, 1, check_as_layers)) {
      ++counts["match as layers in the first output only"];
    } else if (reason != kKnownReasons.end()) {
      ++counts[fmt::format("refused: {}", *reason)];
    }
    EXPECT_TRUE(!refusal || reason != kKnownReasons.end()) << *refusal;
  }
  fmt::print("{:5} cases have only ops that can be imported\n", cases.size());
  for (const auto& [outcome, count] : counts) fmt::print("{:5} {}\n", count, outcome);
  EXPECT_GT(counts["match as layers"], std::ssize(cases) / 2);
}

}  // namespace
}  // namespace convoy
