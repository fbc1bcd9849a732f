#include "graph/presets/transformer_blocks.h"

#include <fmt/format.h>

namespace convoy {
namespace {

class BlockBuilder {
 public:
  BlockBuilder(const TransformerBlocks& blocks, const std::string& mask, Graph& graph)
      : blocks_(blocks), mask_(mask), graph_(graph) {}

  void add_block(int64_t index) {
    add_branch(fmt::format("blocks.{}.attention.", index), &BlockBuilder::add_attention,
               blocks_.attention_branch_dropout);
    add_branch(fmt::format("blocks.{}.mlp.", index), &BlockBuilder::add_mlp, blocks_.mlp_branch_dropout);
  }

 private:
  std::string last() const { return graph_.layers.back().name; }

  std::string add(const char* name, const Op& op, const std::vector<std::string>& inputs = {}) {
    return graph_.layers.emplace_back(Layer{prefix_ + name, op, inputs}).name;
  }

  Dense dense(int64_t outputs, bool has_bias) const { return {outputs, has_bias, blocks_.init_std}; }

  void add_branch(const std::string& prefix, void (BlockBuilder::*add_body)(), double dropout) {
    prefix_ = prefix;
    const std::string shortcut = last();
    if (blocks_.is_pre_norm) add("norm", blocks_.norm);
    (this->*add_body)();
    std::string branch = add("dropout", Dropout{.rate = dropout});
    if (blocks_.layer_scale) {
      const std::string scale = add("scale", Constant{.shape = {blocks_.width, 1}, .value = *blocks_.layer_scale});
      branch = add("scaled", Multiply{}, {branch, scale});
    }
    add("add", Add{}, {branch, shortcut});
    if (!blocks_.is_pre_norm) add("norm", blocks_.norm);
  }

  void add_attention() {
    Attention attention = blocks_.attention;
    attention.is_masked = !mask_.empty();
    add("qkv", dense((attention.heads + 2 * attention.kv_heads) * blocks_.head_width, blocks_.has_qkv_bias));
    if (std::optional<Rotary> rotary = blocks_.rotary) {
      static_cast<Heads&>(*rotary) = static_cast<const Heads&>(attention);
      add("rotary", *rotary);
    }
    add("heads", attention, attention.is_masked ? std::vector{last(), mask_} : std::vector<std::string>());
    add("out", dense(blocks_.width, blocks_.has_out_bias));
  }

  void add_mlp() {
    const std::string input = last();
    const Dense widening = dense(blocks_.mlp_width, blocks_.has_mlp_bias);
    add(blocks_.is_gated ? "gate" : "up", widening);
    const std::string active = add("activation", Activation::usual(blocks_.activation));
    if (blocks_.is_gated) add("gated", Multiply{}, {active, add("up", widening, {input})});
    add("down", dense(blocks_.width, blocks_.has_mlp_bias));
  }

  const TransformerBlocks& blocks_;
  const std::string& mask_;
  Graph& graph_;
  std::string prefix_;
};

}  // namespace

void add_transformer_blocks(const TransformerBlocks& blocks, const std::string& mask, Graph& graph) {
  BlockBuilder builder(blocks, mask, graph);
  for (int64_t index = 0; index < std::min(blocks.layers, kMaxLayers); ++index) builder.add_block(index);
}

}  // namespace convoy
