#include <functional>

#include "base/error.h"
#include "data/format/shard_writer.h"
#include "ingest/array/hdf5/lzf.h"
#include "ingest/array/hdf5/pickled_atoms.h"
#include "ingest/image/decoders.h"
#include "ingest/image/image_sample.h"
#include "ingest/readers.h"
#include "support/temp_folder.h"
#include "targets.h"

namespace convoy::fuzz {
namespace {

using Variant = std::function<void(ShardOptions&)>;

/// In place of the shuffle, whose memory would slow the fuzzer tenfold.
class FirstBlock final : public SampleSink {
 public:
  explicit FirstBlock(bool skips_bad) : skips_bad_(skips_bad) {}

  void start(TargetKind /*kind*/, bool /*per_pixel*/) override {}

  void add(const Sample& sample, std::string_view /*group*/) override {
    if (++seen_ > kMostSamples) throw Error("that is enough");
    if (kept_bytes_ >= kBlockBytes) return;
    Sample& copy = samples.emplace_back(sample);
    copy.id = text_of(keep(bytes_of(sample.id)));
    copy.target = keep(sample.target);
    for (size_t i = 0; i < sample.input_count(); ++i) copy.inputs[i] = keep(sample.inputs[i]);
  }

  void reject(const Error& problem) override {
    if (!skips_bad_ || ++seen_ > kMostSamples) throw problem;
  }

  std::vector<Sample> samples;

 private:
  ByteView keep(ByteView bytes) {
    kept_bytes_ += kSampleOverheadBytes + std::ssize(bytes);
    return kept_.emplace_back(bytes.begin(), bytes.end());
  }

  /// A small file may rightly hold many samples that are empty.
  static constexpr int64_t kMostSamples = 20'000;
  static constexpr int64_t kBlockBytes = 1 << 16;

  bool skips_bad_;
  int64_t seen_ = 0;
  std::vector<Bytes> kept_;
  int64_t kept_bytes_ = 0;
};

/// What a reader accepts must make a sound shard.
void shard_with_one_of(const Path& file, size_t variant, Format format, const std::vector<Variant>& variants) {
  ShardOptions options{.inputs = {file}, .format = format, .threads = 1};
  const size_t choice = variant % (2 * variants.size());
  variants[choice / 2](options);
  options.skip_bad = choice % 2 == 1;
  Inputs inputs(options, file.parent_path());
  FirstBlock sink(options.skip_bad);
  Schema schema = read_samples(detect_format(inputs), inputs, sink);
  if (schema.targets.kind == TargetKind::Numbers && !schema.targets.per_pixel)
    schema.target_dtype = DType::F64;  // as readers hand them over
  schema.check();
  if (sink.samples.empty()) return;
  BlockBuilder block(schema);
  for (const Sample& sample : sink.samples) block.add(sample);
  try {
    pack_block(block, decode_header(encode_header(schema)), &inputs.tiles());
  } catch (const Error& error) {
    throw std::logic_error(std::string("a reader gave what a shard cannot hold: ") + error.what());
  }
}

void no_options(ShardOptions& /*options*/) {}
void as_own_labels(ShardOptions& options) { options.label_files = options.inputs; }
void as_own_targets(ShardOptions& options) { options.regress_files = options.inputs; }
void as_coordinates(ShardOptions& options) { options.coordinates = Shape{1, 200, 200}; }

void shard_table(const Path& file, size_t variant, Format format) {
  shard_with_one_of(
      file, variant, format,
      {no_options, as_own_labels, as_coordinates, [](ShardOptions& options) { options.label = "1"; },
       [](ShardOptions& options) { options.regress = {"2"}, options.id = "1"; },
       [](ShardOptions& options) { options.label = "3", options.categorical = {"1"}, options.numeric = {"2"}; }});
}

}  // namespace

void read_table(const Path& file, size_t variant) { shard_table(file, variant, Format::Csv); }
void read_json(const Path& file, size_t variant) { shard_table(file, variant, Format::Jsonl); }
void read_parquet(const Path& file, size_t variant) { shard_table(file, variant, Format::Parquet); }

/// Dates, numbers and encodings. The file's first line is a --date-format for some variants.
void read_cells(const Path& file, size_t variant) {
  const std::string content = content_of(file);
  shard_with_one_of(file, variant, Format::Csv,
                    {no_options,
                     [](ShardOptions& options) {
                       options.date_formats = {"%d/%m/%Y", "%y%m%d %I:%M %p"};
                     },
                     [&](ShardOptions& options) { options.date_formats = {content.substr(0, content.find('\n'))}; },
                     [](ShardOptions& options) { options.regress = {"1"}, options.decimal = ","; },
                     [](ShardOptions& options) { options.numeric = {"1"}, options.missing = {"-999,none"}; },
                     [](ShardOptions& options) { options.encoding = "CP932"; }});
}

/// The targets of a table of three rows, in any format.
void read_target_file(const Path& file, size_t variant) {
  shard_with_one_of(put_file(file.parent_path() / "rows.csv", "id,x\n1,0.5\n2,0.25\n3,2\n"), variant, Format::Csv,
                    {[&](ShardOptions& options) { options.label_files = {file}; },
                     [&](ShardOptions& options) { options.regress_files = {file}; },
                     [&](ShardOptions& options) { options.regress_files = {file}, options.id = "id"; }});
}

void read_archive(const Path& file, size_t variant) {
  shard_with_one_of(file, variant, Format::Csv, {no_options, [](ShardOptions& options) { options.format.reset(); }});
}

void read_npy(const Path& file, size_t variant) {
  shard_with_one_of(file, variant, Format::Npy,
                    {no_options, as_own_labels, as_own_targets, as_coordinates,
                     [](ShardOptions& options) { options.layout = Layout::Nchw; }});
}

void read_npz(const Path& file, size_t variant) {
  shard_with_one_of(file, variant, Format::Npz, {no_options, [](ShardOptions& options) { options.label = "y"; }});
}

void read_pickle(const Path& file, size_t /*variant*/) { pickled_atoms(content_of(file)); }
void read_lzf(const Path& file, size_t variant) { unpack_lzf(bytes_of(content_of(file)), size_t{16} << variant); }

void read_idx(const Path& file, size_t variant) {
  shard_with_one_of(file, variant, Format::Idx, {no_options, as_own_labels, as_own_targets});
}

void read_libsvm(const Path& file, size_t variant) {
  shard_with_one_of(file, variant, Format::Libsvm,
                    {no_options, [](ShardOptions& options) { options.regress = {"1"}; }});
}

void read_cifar(const Path& file, size_t variant) {
  shard_with_one_of(file, variant, Format::Cifar,
                    {no_options, [](ShardOptions& options) { options.label = "coarse"; }});
}

void read_bmp(const Path& file, size_t /*variant*/) {
  if (const std::string content = content_of(file); starts_like_bmp(content)) make_image_sample(bytes_of(content), 0);
}

}  // namespace convoy::fuzz
