#include "merge/weighted_mean.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/console.h"
#include "base/text.h"
#include "base/version.h"
#include "merge/arithmetic.h"

namespace convoy {
namespace {

constexpr int64_t kPieceValues = int64_t{1} << 15;  // a piece and its sums stay in a core's L2 cache
constexpr int64_t kBatchBytes = int64_t{8} << 20;
constexpr size_t kMostBatchPieces = 4096;

using PieceBytes = std::array<std::byte, kPieceValues * sizeof(double)>;

/// The element type by which a tensor is processed. A complex number is two floats, and a copied tensor is bytes.
DType value_type(const TensorInfo& tensor) {
  if (tensor.rare_type != nullptr && tensor.rare_type->is_complex()) return DType::F32;
  return is_floating(tensor.dtype) ? tensor.dtype : DType::U8;
}

int64_t value_count(const TensorInfo& tensor) { return tensor.bytes() / size_of(value_type(tensor)); }

void check_fits(const TensorInfo& tensor, double value) {
  const DType dtype = value_type(tensor);
  if (std::abs(value) < overflow_limit(dtype)) return;
  throw Error(fmt::format("tensor {} would hold {:g}, which is too large for {}", in_quotes(tensor.name), value,
                          dtype_name(dtype)),
              dtype == DType::F16 ? "use --dtype bf16 or f32" : "keep the inputs' own type");
}

}  // namespace

WeightedMean::WeightedMean(const MatchedFiles& inputs, const std::vector<double>& ratios, ThreadPool& thread_pool)
    : inputs_(inputs), thread_pool_(thread_pool) {
  // The ratios are scaled exactly, by a power of two, so that they add up to less than 1. Then no sum can overflow.
  const int exponent = std::ilogb(std::ranges::max(ratios)) + std::ilogb(static_cast<double>(ratios.size())) + 2;
  for (size_t file = 0; file < ratios.size(); ++file) {
    const double weight = std::ldexp(ratios[file], -exponent);
    if (weight > 0) parts_.push_back({file, weight});
    total_weight_ += weight;
  }
  name_ = (parts_.size() > 1 ? "the mean of " : "") + list_text(names());
  for (const MatchedTensor& tensor : inputs.tensors) tensors_.push_back(tensor.merged);
}

std::vector<std::string> WeightedMean::names() const {
  std::vector<std::string> names;
  for (const Part& part : parts_) names.push_back(inputs_.files[part.file].name());
  return names;
}

std::vector<double> WeightedMean::shares() const {
  std::vector<double> shares;
  for (const Part& part : parts_) shares.push_back(part.weight / total_weight_);
  return shares;
}

/// The metadata comes from the last part that convoy wrote, or else any input that convoy wrote, or else the last part.
Metadata WeightedMean::metadata() const {
  std::optional<ModelInfo> info;
  for (size_t i = parts_.size(); !info && i-- > 0;) info = inputs_.models[parts_[i].file];
  if (!info && inputs_.network() != nullptr) info = *inputs_.network();
  if (!info) return inputs_.files[parts_.back().file].metadata();
  std::set<std::string> starts;
  for (const auto& part : parts_) {
    if (const auto& model = inputs_.models[part.file]) starts.insert(model->provenance.initial_weights);
  }
  // A mean of unrelated models is related to none of them.
  if (starts.size() > 1)
    info->provenance.initial_weights = hash_text(hash_bytes(bytes_of(fmt::format("{}", fmt::join(starts, ",")))));
  info->provenance.convoy = version();
  info->provenance.merged = std::ssize(parts_);
  info->provenance.score.reset();
  return to_metadata(*info);
}

TensorStream WeightedMean::stream() const {
  return {tensors_, metadata(), [this](ByteSink sink) { produce(sink); }};
}

void WeightedMean::read(const TensorInfo& tensor, std::span<float> values) const {
  const MatchedTensor& matched = inputs_.tensors[&tensor - tensors_.data()];
  const int64_t pieces = ceil_div(std::ssize(values), kPieceValues);
  const auto read_piece = [&](int64_t index) {
    const Range own = Range{0, std::ssize(values)}.part(index, pieces);
    alignas(64) PieceBytes bytes;
    compute({&matched, own, 0}, bytes.data());
    decode_values(tensor.dtype, bytes.data(), values.subspan(own.begin, own.size()));
  };
  pieces == 1 ? read_piece(0) : thread_pool_.for_each(pieces, read_piece);
}

const MatchedTensor* WeightedMean::find_matched(const std::string& name) const {
  const auto found =
      std::ranges::find_if(inputs_.tensors, [&](const MatchedTensor& one) { return one.merged.name == name; });
  return found == inputs_.tensors.end() ? nullptr : &*found;
}

void WeightedMean::replace_floats(const std::string& name, std::span<const float> values) {
  const MatchedTensor* tensor = find_matched(name);
  ensure(tensor != nullptr && element_count(tensor->merged.shape) == std::ssize(values),
         "a replacement fits its tensor");
  for (const float value : values) check_fits(tensor->merged, value);
  Bytes& bytes = replacements_[tensor] = Bytes(tensor->merged.bytes());
  encode_values(std::vector<double>(values.begin(), values.end()), tensor->merged.dtype, bytes.data());
}

void WeightedMean::replace_counter(const std::string& name, int64_t count) {
  const MatchedTensor* tensor = find_matched(name);
  if (tensor == nullptr || tensor->merged.dtype != DType::I64 || element_count(tensor->merged.shape) != 1) return;
  store((replacements_[tensor] = Bytes(sizeof(count))).data(), count);
}

void WeightedMean::produce(ByteSink sink) const {
  std::vector<Piece> pieces;
  int64_t size = 0;
  Bytes batch;
  Bytes finished;
  // One thread writes the previous batch to the sink while the other threads start on this batch.
  const auto advance = [&] {
    batch.resize(size);
    thread_pool_.for_each(std::ssize(pieces) + 1, [&](int64_t item) {
      if (item == 0) return sink(finished);
      compute(pieces[item - 1], batch.data() + pieces[item - 1].offset);
    });
    std::swap(batch, finished);
    pieces.clear();
    size = 0;
  };
  for (const MatchedTensor& tensor : inputs_.tensors) {
    const int64_t count = value_count(tensor.merged);
    for (int64_t first = 0; first < count; first += kPieceValues) {
      pieces.push_back({&tensor, {first, std::min(count, first + kPieceValues)}, size});
      size += pieces.back().values.size() * size_of(value_type(tensor.merged));
      if (size >= kBatchBytes || pieces.size() == kMostBatchPieces) advance();
    }
  }
  advance();
  sink(finished);
}

void WeightedMean::read_part(const Part& part, const MatchedTensor& tensor, Range values,
                             std::byte* destination) const {
  const TensorInfo& source = *tensor.sources[part.file];
  const int64_t width = size_of(value_type(source));
  inputs_.files[part.file].read(source, values.begin * width, std::span(destination, values.size() * width));
}

void WeightedMean::compute(const Piece& piece, std::byte* destination) const {
  const MatchedTensor& tensor = *piece.tensor;
  const DType dtype = value_type(tensor.merged);
  if (const auto replacement = replacements_.find(&tensor); replacement != replacements_.end()) {
    std::copy_n(replacement->second.data() + piece.values.begin * size_of(dtype), piece.values.size() * size_of(dtype),
                destination);
    return;
  }
  if (!is_floating(dtype)) return read_part(parts_.back(), tensor, piece.values, destination);

  const ExactArithmetic exact;
  alignas(64) PieceBytes stored;
  alignas(64) std::array<double, kPieceValues> room;
  const std::span<double> sums = std::span(room).first(piece.values.size());
  std::ranges::fill(sums, -0.0);  // the zero that leaves either sign alone
  for (const Part& part : parts_) {
    read_part(part, tensor, piece.values, stored.data());
    add_weighted(value_type(*tensor.sources[part.file]), stored.data(), part.weight, sums);
  }
  if (!divide_within(sums, total_weight_, overflow_limit(dtype))) check_extremes(piece, sums);
  encode_values(sums, dtype, destination);
}

/// An infinity that an input holds is let through, because masks have them.
void WeightedMean::check_extremes(const Piece& piece, std::span<const double> means) const {
  const MatchedTensor& tensor = *piece.tensor;
  const std::string name = in_quotes(tensor.merged.name);
  Bytes stored(means.size() * sizeof(double));
  std::vector<double> values(means.size());
  std::vector<double> infinities(means.size());
  for (const Part& part : parts_) {
    const std::string& file = inputs_.files[part.file].name();
    read_part(part, tensor, piece.values, stored.data());
    decode_values(value_type(*tensor.sources[part.file]), stored.data(), values);
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::isfinite(values[i])) continue;
      if (std::isnan(values[i]))
        throw Error(fmt::format("tensor {} in {} holds NaN", name, file),
                    "leave that input out: its training has diverged");
      if (infinities[i] == -values[i]) {
        throw Error(fmt::format("tensor {} has infinities of both signs in {} and an earlier input", name, file),
                    "leave out the inputs whose training has diverged");
      }
      infinities[i] = values[i];
    }
  }
  for (size_t i = 0; i < means.size(); ++i) {
    if (infinities[i] == 0) check_fits(tensor.merged, means[i]);
  }
}

const WeightedMean::Part* WeightedMean::first_to_differ(const MatchedTensor& tensor) const {
  const int64_t size = tensor.merged.bytes();
  Bytes kept;
  Bytes other;
  for (int64_t first = 0; first < size; first += sizeof(PieceBytes)) {
    const Range bytes{first, std::min<int64_t>(size, first + sizeof(PieceBytes))};
    kept.resize(bytes.size());
    other.resize(bytes.size());
    read_part(parts_.back(), tensor, bytes, kept.data());
    for (const Part& part : std::span(parts_).first(parts_.size() - 1)) {
      read_part(part, tensor, bytes, other.data());
      if (text_of(other) != text_of(kept)) return &part;
    }
  }
  return nullptr;
}

void WeightedMean::check_copied_tensors() const {
  const std::string& last = inputs_.files[parts_.back().file].name();
  std::vector<std::string> differing;
  for (const MatchedTensor& tensor : inputs_.tensors) {
    const TensorInfo& info = tensor.merged;
    const bool is_counter = info.rare_type == nullptr && element_count(info.shape) == 1;
    const Part* part = is_counter || is_floating(value_type(info)) ? nullptr : first_to_differ(tensor);
    if (part == nullptr) continue;
    if (info.rare_type != nullptr) {
      throw Error(fmt::format("tensor {} differs between {} and {}, and {} cannot be averaged: such values mean little "
                              "without their scales",
                              in_quotes(info.name), inputs_.files[part->file].name(), last, info.type_name()),
                  "merge the checkpoints from before they were quantised, and quantise the result");
    }
    differing.push_back(in_quotes(info.name));
  }
  if (differing.empty()) return;
  warn(fmt::format("integers are not averaged, so these tensors, which differ between the inputs, are those of {}: {}",
                   last, list_text(differing)));
}

}  // namespace convoy
