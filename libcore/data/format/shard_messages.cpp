// The protobuf half of shard_format.h.

#include <algorithm>

#include "base/error.h"
#include "data/format/shard_format.h"
#include "shard.pb.h"

namespace convoy {
namespace {

/// A zstd block takes 4 bytes or more, and gives at most 128 KiB.
constexpr int64_t kMostZstdGrowth = int64_t{32} << 10;

Bytes serialise(const google::protobuf::MessageLite& message) {
  if (message.ByteSizeLong() > kMaxMessageBytes) {
    throw Error("a shard's header or index would pass the limit of 256 MiB", "use more --shards");
  }
  Bytes bytes(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(bytes.data()));
  return bytes;
}

void require_sense(bool holds) {
  if (!holds) throw Error("its fields contradict each other");
}

template <typename Message>
Message deserialise(ByteView payload) {
  Message message;
  if (!message.ParseFromArray(payload.data(), static_cast<int>(payload.size()))) throw Error("it cannot be parsed");
  return message;
}

void write_moments(const std::vector<Moments>& list, shard::Moments& message) {
  for (const Moments& moments : list) {
    message.add_count(moments.count);
    message.add_mean(moments.mean);
    message.add_squares(moments.squares);
    message.add_min(moments.min);
    message.add_max(moments.max);
  }
}

/// `list` already has the length that the schema calls for.
void read_moments(const shard::Moments& message, std::vector<Moments>& list) {
  for (const int size :
       {message.count_size(), message.mean_size(), message.squares_size(), message.min_size(), message.max_size()}) {
    require_sense(size == std::ssize(list));
  }
  for (int i = 0; i < message.count_size(); ++i) {
    require_sense(message.count(i) >= 0 && message.count(i) <= kMaxElements);
    list[i] = {message.count(i), message.mean(i), message.squares(i), message.min(i), message.max(i)};
  }
}

void write_text_form(const TextForm& text, shard::Tokens& message) {
  message.set_tokenizer_fingerprint(text.tokenizer->fingerprint);
  message.set_vocabulary_size(text.tokenizer->vocabulary_size);
  message.set_tokenizer_files(std::string(text_of(text.tokenizer->packed_files)));
  message.set_max_length(text.max_length);
  for (const std::string& column : text.columns) message.add_columns(column);
}

TextForm read_text_form(const shard::Tokens& message) {
  const ByteView files = bytes_of(message.tokenizer_files());
  return {StoredTokenizer::shared(
              {message.tokenizer_fingerprint(), message.vocabulary_size(), {files.begin(), files.end()}}),
          message.max_length(),
          {message.columns().begin(), message.columns().end()}};
}

void write_input(const InputForm& form, shard::Input& input) {
  input.set_name(form.name);
  const auto write_array = [&](auto& array) {
    array.set_dtype(std::string(dtype_name(form.dtype)));
    array.mutable_shape()->Add(form.shape.begin(), form.shape.end());
  };
  switch (form.kind) {
    case InputKind::Array: return write_array(*(form.has_lists ? input.mutable_sparse_array() : input.mutable_array()));
    case InputKind::Raster:
      input.mutable_raster()->set_resize(form.resize);
      return write_array(*input.mutable_raster());
    case InputKind::Table:
      for (const Column& column : form.columns) {
        shard::Column& message = *input.mutable_table()->add_columns();
        message.set_name(column.name);
        for (const std::string& category : column.categories) message.add_categories(category);
        if (column.time != TimeKind::None) message.set_time(kTimeKindNames.name(column.time));
        message.set_spelling(column.spelling);
      }
      return input.mutable_table()->set_float64(form.dtype == DType::F64);
    case InputKind::Image:
      input.mutable_images()->mutable_shape()->Add(form.shape.begin(), form.shape.end());
      return input.mutable_images()->set_resize(form.resize);
    case InputKind::Sparse:
      input.mutable_sparse_rows()->set_width(form.channels());
      return input.mutable_sparse_rows()->set_first_index(form.first_index);
    case InputKind::Tokens: return write_text_form(form.text, *input.mutable_tokens());
  }
}

Error unknown_sample_kind() {
  return Error("it holds a kind of sample that this convoy does not know", "use a newer convoy");
}

Column read_column(const shard::Column& message) {
  const std::optional<TimeKind> time = message.time().empty() ? TimeKind::None : kTimeKindNames.find(message.time());
  if (!time) throw unknown_sample_kind();
  return {message.name(), {message.categories().begin(), message.categories().end()}, *time, message.spelling()};
}

DType known_dtype(const std::string& name) {
  if (const std::optional<DType> dtype = dtype_named(name)) return *dtype;
  throw unknown_sample_kind();
}

InputForm read_input(const shard::Input& input) {
  if (input.has_tokens()) return token_form(read_text_form(input.tokens()), input.tokens().max_length());
  InputForm form{.name = input.name(), .has_lists = input.has_sparse_array()};
  const auto read_array = [&](const auto& array) {
    form.dtype = known_dtype(array.dtype());
    form.shape.assign(array.shape().begin(), array.shape().end());
  };
  if (input.has_table()) {
    form.kind = InputKind::Table;
    if (input.table().float64()) form.dtype = DType::F64;
    for (const shard::Column& column : input.table().columns()) form.columns.push_back(read_column(column));
    form.shape = {std::ssize(form.columns)};
  } else if (input.has_images()) {
    form.kind = InputKind::Image;
    form.dtype = DType::U8;
    form.shape.assign(input.images().shape().begin(), input.images().shape().end());
    form.resize = input.images().resize();
  } else if (input.has_sparse_rows()) {
    form.kind = InputKind::Sparse;
    form.shape = {input.sparse_rows().width()};
    form.first_index = input.sparse_rows().first_index();
  } else if (input.has_raster()) {
    form.kind = InputKind::Raster;
    form.resize = input.raster().resize();
    read_array(input.raster());
  } else {
    read_array(form.has_lists ? input.sparse_array() : input.array());
  }
  return form;
}

Targets read_targets(const shard::Header& header) {
  const auto named = [&](TargetKind kind, const shard::Names& list) {
    return Targets{kind, {list.names().begin(), list.names().end()}, header.per_pixel()};
  };
  if (header.next_token()) {
    return {.kind = TargetKind::NextToken,
            .vocabulary = header.inputs().empty() ? 0 : header.inputs(0).tokens().vocabulary_size()};
  }
  if (header.has_classes()) return named(TargetKind::Class, header.classes());
  if (header.has_labels()) return named(TargetKind::Labels, header.labels());
  return named(header.has_numbers() ? TargetKind::Numbers : TargetKind::None, header.numbers());
}

void write_statistics(const InputStatistics& statistics, shard::InputStatistics& message) {
  write_moments(statistics.moments, *message.mutable_moments());
  message.set_nonzeros(statistics.nonzeros);
  for (const auto& counts : statistics.category_counts)
    message.mutable_category_counts()->Add(counts.begin(), counts.end());
  for (const auto& [index, peak] : statistics.peaks) {
    message.add_peak_indices(index);
    message.add_peaks(peak);
  }
  const TokenCounts& text = statistics.text;
  if (text.tokens == 0) return;
  shard::TokenCounts& counts = *message.mutable_token_counts();
  counts.set_tokens(text.tokens);
  counts.set_longest(text.longest);
  counts.set_truncated(text.truncated);
  counts.set_second_tokens(text.second_tokens);
}

TokenCounts read_token_counts(const shard::TokenCounts& message, const TextForm& text, int64_t samples) {
  const TokenCounts counts{message.tokens(), message.longest(), message.truncated(), message.second_tokens()};
  const auto is_within = [](int64_t count, int64_t least, int64_t most) { return count >= least && count <= most; };
  require_sense(is_within(counts.longest, samples > 0 ? 1 : 0, text.max_length) &&
                is_within(counts.tokens, samples, kMaxElements) && is_within(counts.truncated, 0, samples) &&
                is_within(counts.second_tokens, 0, counts.tokens) &&
                ceil_div(counts.tokens, std::max<int64_t>(samples, 1)) <= counts.longest);
  return counts;
}

void read_statistics(const shard::InputStatistics& message, const InputForm& form, int64_t samples,
                     InputStatistics& statistics) {
  read_moments(message.moments(), statistics.moments);
  if (form.is_text()) statistics.text = read_token_counts(message.token_counts(), form.text, samples);
  statistics.nonzeros = message.nonzeros();
  require_sense(statistics.nonzeros >= 0 && statistics.nonzeros <= kMaxElements);
  int next = 0;
  for (std::vector<int64_t>& counts : statistics.category_counts) {
    for (int64_t& count : counts) {
      require_sense(next < message.category_counts_size());
      count = message.category_counts(next++);
      require_sense(count >= 0 && count <= samples);
    }
  }
  require_sense(next == message.category_counts_size() && message.peak_indices_size() == message.peaks_size());
  for (int i = 0; i < message.peaks_size(); ++i) {
    const int64_t column = message.peak_indices(i) - form.first_index;
    require_sense(column >= 0 && column < form.channels() && std::isfinite(message.peaks(i)));
    statistics.peaks.emplace_hint(statistics.peaks.end(), message.peak_indices(i), message.peaks(i));
  }
}

/// Returns the number of samples.
int64_t read_blocks(const shard::Trailer& message, std::vector<BlockEntry>& blocks) {
  const int count = message.block_samples_size();
  const bool has_tiles = message.block_tile_bytes_size() > 0;
  require_sense(message.block_frame_bytes_size() == count && message.block_body_bytes_size() == count &&
                (!has_tiles || message.block_tile_bytes_size() == count));
  int64_t samples = 0;
  for (int i = 0; i < count; ++i) {
    const BlockEntry block{message.block_samples(i), message.block_frame_bytes(i), message.block_body_bytes(i),
                           has_tiles ? message.block_tile_bytes(i) : 0};
    require_sense(block.samples > 0 && block.samples <= block.body_bytes / kSampleOverheadBytes);
    require_sense(block.body_bytes <= kMaxBlockBytes && block.frame_bytes > 0 &&
                  block.frame_bytes <= 2 * kMaxBlockBytes);
    require_sense(block.body_bytes <= kMostZstdGrowth * block.frame_bytes);
    require_sense(block.tile_bytes >= 0 && block.tile_bytes <= kMaxElements);
    blocks.push_back(block);
    samples += block.samples;
  }
  return samples;
}

std::vector<Extent> read_extents(const shard::Trailer& message, int64_t samples) {
  require_sense(message.extents_size() == 0 || message.extents_size() == 3 * samples);
  std::vector<Extent> extents;
  for (int i = 0; i < message.extents_size(); i += 3) {
    const Extent& extent =
        extents.emplace_back(Extent{message.extents(i), message.extents(i + 1), message.extents(i + 2)});
    require_sense(element_count({extent.begin(), extent.end()}) > 0);
  }
  return extents;
}

// Version 1 had one input, whose fields lay in the header and the trailer themselves. Its blocks need no migration.

shard::Header migrate_header(ByteView payload) {
  const auto outer = deserialise<shard::Header>(payload);
  if (outer.has_extended()) payload = bytes_of(outer.extended());
  auto header = deserialise<shard::Header>(payload);
  header.clear_inputs();
  *header.add_inputs() = deserialise<shard::Input>(payload);
  header.mutable_inputs(0)->set_name(kOnlyInputName);
  header.set_target_dtype(header.float64_targets() ? "float64" : "float32");
  return header;
}

shard::Trailer migrate_trailer(ByteView payload) {
  auto trailer = deserialise<shard::Trailer>(payload);
  *trailer.add_inputs() = deserialise<shard::InputStatistics>(payload);
  return trailer;
}

}  // namespace

Bytes encode_header(const Schema& schema) {
  shard::Header header;
  for (const InputForm& form : schema.inputs) write_input(form, *header.add_inputs());
  const TargetKind kind = schema.targets.kind;
  for (const std::string& name : schema.targets.names) {
    (kind == TargetKind::Class    ? header.mutable_classes()
     : kind == TargetKind::Labels ? header.mutable_labels()
                                  : header.mutable_numbers())
        ->add_names(name);
  }
  if (kind == TargetKind::NextToken) header.set_next_token(true);
  header.set_per_pixel(schema.targets.per_pixel);
  header.set_target_dtype(std::string(dtype_name(schema.target_dtype)));
  header.set_weights(schema.has_weights);
  header.set_class_folders(schema.has_class_folders);
  for (const Source& source : schema.sources) {
    shard::Source& message = *header.add_sources();
    message.set_name(source.name);
    message.set_rows(source.rows);
  }
  const ReadSettings& settings = schema.settings;
  header.set_label_name(settings.label_name);
  header.set_id_name(settings.id_name);
  header.set_weight_name(settings.weight_name);
  for (const std::string& list : settings.missing) header.add_missing(list);
  header.set_decimal(settings.decimal);
  if (settings.ignored_label) header.set_ignored_label(*settings.ignored_label);
  return serialise(header);
}

Schema decode_header(ByteView payload, uint32_t version) {
  const shard::Header header = version == 1 ? migrate_header(payload) : deserialise<shard::Header>(payload);
  Schema schema{.inputs = {},
                .targets = read_targets(header),
                .target_dtype = known_dtype(header.target_dtype()),
                .has_weights = header.weights(),
                .settings = {header.label_name(),
                             header.id_name(),
                             header.weight_name(),
                             {header.missing().begin(), header.missing().end()},
                             header.decimal(),
                             header.has_ignored_label() ? std::optional(header.ignored_label()) : std::nullopt},
                .has_class_folders = header.class_folders()};
  require_sense(header.has_numbers() || schema.target_dtype == DType::F32);
  for (const shard::Input& input : header.inputs()) schema.inputs.push_back(read_input(input));
  int64_t rows = 0;
  for (const shard::Source& source : header.sources()) {
    require_sense(source.rows() >= 0 && source.rows() <= kMaxElements - rows);
    rows += source.rows();
    schema.sources.push_back({source.name(), source.rows()});
  }
  schema.check();
  return schema;
}

Bytes encode_trailer(const ShardTrailer& trailer) {
  shard::Trailer message;
  message.set_index(trailer.identity.index);
  message.set_count(trailer.identity.count);
  message.set_origin(trailer.identity.origin);
  message.set_split(trailer.identity.split);
  message.set_content_hash(trailer.content_hash);
  const bool has_tiles = std::ranges::count(trailer.blocks, 0, &BlockEntry::tile_bytes) < std::ssize(trailer.blocks);
  for (const BlockEntry& block : trailer.blocks) {
    message.add_block_samples(block.samples);
    message.add_block_frame_bytes(block.frame_bytes);
    message.add_block_body_bytes(block.body_bytes);
    if (has_tiles) message.add_block_tile_bytes(block.tile_bytes);
  }
  for (const Extent& extent : trailer.extents) message.mutable_extents()->Add(extent.begin(), extent.end());
  const Statistics& statistics = trailer.statistics;
  for (const InputStatistics& input : statistics.inputs) write_statistics(input, *message.add_inputs());
  write_moments(statistics.targets, *message.mutable_targets());
  message.mutable_class_counts()->Add(statistics.class_counts.begin(), statistics.class_counts.end());
  message.mutable_class_weights()->Add(statistics.class_weights.begin(), statistics.class_weights.end());
  if (statistics.weights.count > 0) write_moments({statistics.weights}, *message.mutable_weights());
  return serialise(message);
}

ShardTrailer decode_trailer(ByteView payload, const Schema& schema, uint32_t version) {
  const shard::Trailer message = version == 1 ? migrate_trailer(payload) : deserialise<shard::Trailer>(payload);
  ShardTrailer trailer{.identity = {message.index(), message.count(), message.origin(), message.split()},
                       .content_hash = message.content_hash(),
                       .statistics = Statistics::empty(schema)};
  require_sense(message.index() >= 1 && message.index() <= message.count());
  const int64_t samples = read_blocks(message, trailer.blocks);
  trailer.extents = read_extents(message, samples);

  Statistics& statistics = trailer.statistics;
  require_sense(message.inputs_size() == std::ssize(schema.inputs));
  for (int i = 0; i < message.inputs_size(); ++i)
    read_statistics(message.inputs(i), schema.inputs[i], samples, statistics.inputs[i]);
  read_moments(message.targets(), statistics.targets);
  std::vector<Moments> weights(schema.has_weights && samples > 0 ? 1 : 0);
  read_moments(message.weights(), weights);
  if (!weights.empty()) statistics.weights = weights[0];
  const int64_t most = schema.targets.per_pixel ? kMaxElements : samples;
  require_sense(message.class_counts_size() == std::ssize(statistics.class_counts));
  require_sense(
      std::ranges::all_of(message.class_counts(), [&](int64_t count) { return count >= 0 && count <= most; }));
  statistics.class_counts.assign(message.class_counts().begin(), message.class_counts().end());
  require_sense(message.class_weights_size() == std::ssize(statistics.class_weights) &&
                std::ranges::all_of(message.class_weights(), [](double sum) { return sum >= 0; }));
  statistics.class_weights.assign(message.class_weights().begin(), message.class_weights().end());
  return trailer;
}

}  // namespace convoy
