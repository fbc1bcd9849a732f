#include <fmt/format.h>

#include <algorithm>

#include "api/boundary.h"
#include "base/text.h"
#include "data/raw_input.h"

namespace convoy::api {
namespace {

Sample public_sample(const Schema& schema, const convoy::Sample& stored) {
  Sample sample{.id = stored.id.empty() ? schema.row_name(stored.source) : std::string(stored.id)};
  std::vector<float> channels_last;
  sample.shape = decode_input(schema, stored.input, channels_last);
  sample.input.resize(channels_last.size());
  swap_axes(channels_last, std::ssize(channels_last) / sample.shape[0], sample.input.data());
  if (schema.targets.kind == TargetKind::Class) {
    sample.label = stored.label();
  } else {
    for (int64_t i = 0; i < schema.targets.values(); ++i) sample.targets.push_back(load<float>(&stored.target[4 * i]));
  }
  return sample;
}

}  // namespace

Dataset::Dataset(const std::filesystem::path& path)
    : state_(with_public_errors([&] { return std::make_unique<State>(State{convoy::Dataset({path})}); })) {
  state_->description = describe(state_->data.schema(), state_->data.schema().targets);
  int64_t samples = 0;
  for (const BlockEntry& block : state_->data.blocks()) state_->block_ends.push_back(samples += block.samples);
}

Dataset::Dataset(Dataset&& other) noexcept = default;
Dataset& Dataset::operator=(Dataset&& other) noexcept = default;
Dataset::~Dataset() = default;

const Description& Dataset::description() const { return state_->description; }
int64_t Dataset::size() const { return state_->data.samples(); }

Sample Dataset::read(int64_t index) {
  return with_public_errors([&] {
    State& state = *state_;
    if (index < 0 || index >= size()) {
      throw convoy::Error(
          fmt::format("{} has {}, and none at index {}", state.data.name(), count_text(size(), "sample"), index),
          "count from 0 to below size()");
    }
    const auto end = std::ranges::upper_bound(state.block_ends, index);
    if (const int64_t wanted = end - state.block_ends.begin(); wanted != state.open_index) {
      state.open_block = state.data.read_block(wanted);
      state.open_index = wanted;
    }
    const Block& block = state.open_block.value();
    return public_sample(state.data.schema(), block[index - (*end - block.size())]);
  });
}

}  // namespace convoy::api
