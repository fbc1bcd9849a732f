#include <algorithm>

#include "data/encoding/sample_encoder.h"
#include "support/temp_folder.h"
#include "targets.h"

namespace convoy::fuzz {
namespace {

/// A few bytes may rightly describe a huge input that is all zeros.
constexpr int64_t kMostEncodedValues = 1 << 16;

/// Puts right the frames' lengths and checksums, which would otherwise stop every mutation at the door.
std::string resealed(std::string_view shard) {
  const auto next_frame = [&](size_t from) {
    return std::min({shard.find(kHeaderTag, from), shard.find(kBlockTag, from), shard.find(kTrailerTag, from)});
  };
  const size_t end = shard.size() - std::min<size_t>(shard.size(), kShardFooterBytes);
  std::string sealed(shard.substr(0, kShardPreambleBytes));
  int64_t last_frame = 0;
  for (size_t at = next_frame(0); at < end;) {
    const size_t next = std::min(end, next_frame(at + kFrameOverheadBytes));
    if (next < at + kFrameOverheadBytes) break;
    last_frame = std::ssize(sealed);
    sealed += text_of(encode_frame(shard.substr(at, kHeaderTag.size()),
                                   bytes_of(shard.substr(at + kFramePrefixBytes, next - at - kFrameOverheadBytes))));
    at = next;
  }
  return sealed.append(text_of(bytes_of_value(last_frame))).append(kShardMagic);
}

/// Decodes and preprocesses the samples, as training would.
void use_dataset(const Path& path) {
  const Dataset data({path});
  const auto is_small = [](const InputForm& form) { return element_count(form.shape) <= kMostEncodedValues; };
  std::optional<SampleEncoder> encoder;
  std::shared_ptr<const Dataset> view;
  if (std::ranges::all_of(data.schema().inputs, is_small)) {
    Preprocessing preprocessing = fit_preprocessing(data, Normalize::Auto);
    for (InputEncoding& input : preprocessing.inputs) {
      if (input.form.kind == InputKind::Image || preprocessing.takes_patches(input))
        input.form.shape = with_extent(input.form.shape, {4, 4, 4});
    }
    view = view_for_model(data, preprocessing, Cover::Random);
    encoder.emplace(preprocessing, *view);
  }
  Batch batch = encoder ? encoder->make_batch(1) : Batch();
  Entries entries;
  for (int64_t index = 0; index < std::ssize(data.blocks()); ++index) {
    const Block block = data.read_block(index);
    for (int64_t i = 0; encoder && i < std::min<int64_t>(block.size(), 64); ++i) {
      data.schema().row_name(block[i].source);
      encoder->encode(block[i], 0, {}, batch, 0);
      if (encoder->has_entries()) encoder->encode_entries(block[i], entries);
    }
  }
}

}  // namespace

void read_shard(const Path& file, size_t /*variant*/) {
  try {
    use_dataset(file);
  } catch (const Error&) {
    use_dataset(put_file(file, resealed(content_of(file))));
  }
}

}  // namespace convoy::fuzz
