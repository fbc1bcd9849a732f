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

void write_input(const Schema& schema, shard::Header& header) {
  switch (schema.kind) {
    case InputKind::Array: {
      shard::Array& array = *(schema.has_lists ? header.mutable_sparse_array() : header.mutable_array());
      array.set_dtype(std::string(dtype_name(schema.dtype)));
      array.mutable_shape()->Add(schema.shape.begin(), schema.shape.end());
      break;
    }
    case InputKind::Table:
      for (const Column& column : schema.columns) {
        shard::Column& message = *header.mutable_table()->add_columns();
        message.set_name(column.name);
        for (const std::string& category : column.categories) message.add_categories(category);
        if (column.time != TimeKind::None) message.set_time(kTimeKindNames.name(column.time));
        message.set_spelling(column.spelling);
      }
      header.mutable_table()->set_float64(schema.dtype == DType::F64);
      break;
    case InputKind::Image:
      header.mutable_images()->mutable_shape()->Add(schema.shape.begin(), schema.shape.end());
      header.mutable_images()->set_resize(schema.resize);
      break;
    case InputKind::Sparse:
      header.mutable_sparse_rows()->set_width(schema.channels());
      header.mutable_sparse_rows()->set_first_index(schema.first_index);
      break;
  }
}

/// Whether a reader that knows neither float64 nor dates would misread the samples.
bool needs_extended_header(const Schema& schema) {
  return schema.target_dtype == DType::F64 || (schema.kind == InputKind::Table && schema.dtype == DType::F64) ||
         std::ranges::any_of(schema.columns, [](const Column& column) { return column.time != TimeKind::None; });
}

Error unknown_sample_kind() {
  return Error("it holds a kind of sample that this convoy does not know", "use a newer convoy");
}

Column read_column(const shard::Column& message) {
  const std::optional<TimeKind> time = message.time().empty() ? TimeKind::None : kTimeKindNames.find(message.time());
  if (!time) throw unknown_sample_kind();
  return {message.name(), {message.categories().begin(), message.categories().end()}, *time, message.spelling()};
}

Schema read_input(const shard::Header& header) {
  Schema schema;
  schema.has_lists = header.has_sparse_array();
  const shard::Array& array = schema.has_lists ? header.sparse_array() : header.array();
  if (const std::optional<DType> dtype = dtype_named(array.dtype())) {
    schema.dtype = *dtype;
    schema.shape.assign(array.shape().begin(), array.shape().end());
  } else if (header.has_table()) {
    schema.kind = InputKind::Table;
    if (header.table().float64()) schema.dtype = DType::F64;
    for (const shard::Column& column : header.table().columns()) schema.columns.push_back(read_column(column));
    schema.shape = {std::ssize(schema.columns)};
  } else if (header.has_images()) {
    schema.kind = InputKind::Image;
    schema.dtype = DType::U8;
    schema.shape.assign(header.images().shape().begin(), header.images().shape().end());
    schema.resize = header.images().resize();
  } else if (header.has_sparse_rows()) {
    schema.kind = InputKind::Sparse;
    schema.shape = {header.sparse_rows().width()};
    schema.first_index = header.sparse_rows().first_index();
  } else {
    throw unknown_sample_kind();
  }
  return schema;
}

void read_categories_and_peaks(const shard::Trailer& message, const Schema& schema, int64_t samples,
                               Statistics& statistics) {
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
    const int64_t column = message.peak_indices(i) - schema.first_index;
    require_sense(column >= 0 && column < schema.channels() && std::isfinite(message.peaks(i)));
    statistics.peaks.emplace_hint(statistics.peaks.end(), message.peak_indices(i), message.peaks(i));
  }
}

}  // namespace

Bytes encode_header(const Schema& schema) {
  shard::Header outer;
  shard::Header& header = needs_extended_header(schema) ? *outer.mutable_extended() : outer;
  write_input(schema, header);
  header.set_label_name(schema.label_name);
  header.set_id_name(schema.id_name);
  for (const std::string& list : schema.missing) header.add_missing(list);
  header.set_decimal(schema.decimal);
  header.set_float64_targets(schema.target_dtype == DType::F64);
  header.set_class_folders(schema.has_class_folders);
  for (const std::string& name : schema.targets.names) {
    (schema.targets.kind == TargetKind::Class ? header.mutable_classes() : header.mutable_numbers())->add_names(name);
  }
  for (const Source& source : schema.sources) {
    shard::Source& message = *header.add_sources();
    message.set_name(source.name);
    message.set_rows(source.rows);
  }
  return serialise(outer);
}

Schema decode_header(ByteView payload) {
  const auto outer = deserialise<shard::Header>(payload);
  const shard::Header& header = outer.has_extended() ? outer.extended() : outer;
  Schema schema = read_input(header);
  schema.label_name = header.label_name();
  schema.id_name = header.id_name();
  schema.missing.assign(header.missing().begin(), header.missing().end());
  schema.decimal = header.decimal();
  require_sense(header.has_numbers() || !header.float64_targets());
  if (header.float64_targets()) schema.target_dtype = DType::F64;
  schema.has_class_folders = header.class_folders();
  if (header.has_classes() || header.has_numbers()) {
    const auto& names = (header.has_classes() ? header.classes() : header.numbers()).names();
    schema.targets = {header.has_classes() ? TargetKind::Class : TargetKind::Numbers, {names.begin(), names.end()}};
  }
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
  for (const BlockEntry& block : trailer.blocks) {
    message.add_block_samples(block.samples);
    message.add_block_frame_bytes(block.frame_bytes);
    message.add_block_body_bytes(block.body_bytes);
  }
  const Statistics& statistics = trailer.statistics;
  write_moments(statistics.inputs, *message.mutable_inputs());
  write_moments(statistics.targets, *message.mutable_targets());
  message.mutable_class_counts()->Add(statistics.class_counts.begin(), statistics.class_counts.end());
  message.set_nonzeros(statistics.nonzeros);
  for (const auto& counts : statistics.category_counts)
    message.mutable_category_counts()->Add(counts.begin(), counts.end());
  for (const auto& [index, peak] : statistics.peaks) {
    message.add_peak_indices(index);
    message.add_peaks(peak);
  }
  return serialise(message);
}

ShardTrailer decode_trailer(ByteView payload, const Schema& schema) {
  const auto message = deserialise<shard::Trailer>(payload);
  ShardTrailer trailer{.identity = {message.index(), message.count(), message.origin(), message.split()},
                       .content_hash = message.content_hash(),
                       .statistics = Statistics::empty(schema)};
  require_sense(message.index() >= 1 && message.index() <= message.count());

  const int blocks = message.block_samples_size();
  require_sense(message.block_frame_bytes_size() == blocks && message.block_body_bytes_size() == blocks);
  int64_t samples = 0;
  for (int i = 0; i < blocks; ++i) {
    const BlockEntry block{message.block_samples(i), message.block_frame_bytes(i), message.block_body_bytes(i)};
    require_sense(block.samples > 0 && block.samples <= block.body_bytes / kSampleOverheadBytes);
    require_sense(block.body_bytes <= kMaxBlockBytes && block.frame_bytes > 0 &&
                  block.frame_bytes <= 2 * kMaxBlockBytes);
    require_sense(block.body_bytes <= kMostZstdGrowth * block.frame_bytes);
    trailer.blocks.push_back(block);
    samples += block.samples;
  }

  Statistics& statistics = trailer.statistics;
  read_moments(message.inputs(), statistics.inputs);
  read_moments(message.targets(), statistics.targets);
  require_sense(message.class_counts_size() == std::ssize(statistics.class_counts));
  require_sense(
      std::ranges::all_of(message.class_counts(), [&](int64_t count) { return count >= 0 && count <= samples; }));
  require_sense(message.nonzeros() >= 0 && message.nonzeros() <= kMaxElements);
  statistics.class_counts.assign(message.class_counts().begin(), message.class_counts().end());
  statistics.nonzeros = message.nonzeros();
  read_categories_and_peaks(message, schema, samples, statistics);
  return trailer;
}

}  // namespace convoy
