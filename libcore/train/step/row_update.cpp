#include "train/step/row_update.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/vector_clones.h"

namespace convoy {
namespace {

/// The start of a sample's record. The gradient of its output follows, and then its entries' places and values.
struct RecordStart {
  int64_t position;
  int64_t count;
};

uint32_t bucket_of(uint32_t column) { return (column * 0x9e3779b1) >> 24; }

bool is_in_buckets(uint32_t column, Range buckets) {
  return static_cast<uint64_t>(bucket_of(column) - buckets.begin) < static_cast<uint64_t>(buckets.size());
}

CONVOY_VECTOR_CLONES void add_multiple(const float* values, float factor, int64_t count, bool is_first,
                                       float* __restrict sums) {
  for (int64_t i = 0; i < count && is_first; ++i) sums[i] = factor * values[i];
  for (int64_t i = 0; i < count && !is_first; ++i) sums[i] += factor * values[i];
}

}  // namespace

RowUpdate::RowUpdate(ExecutionContext& context, const Program& program, const ParameterGroups& groups)
    : context_(context),
      first_weight_(program.sparse_prefix->layers[0].weight.weights),
      first_state_(program.gradient_values),
      width_(program.sparse_prefix->layers[0].output[0]),
      settings_(groups.at(first_state_).settings),
      shares_(context.thread_pool.size()) {}

void RowUpdate::add(const Batch& share, std::span<const float> output_gradients) {
  for (int64_t i = 0; i < share.positions.size(); ++i) {
    const Entries& entries = share.entries[i];
    append_value(records_, RecordStart{share.positions.begin + i, entries.size()});
    append(records_, std::as_bytes(output_gradients.subspan(i * width_, width_)));
    append(records_, std::as_bytes(std::span(entries.places)));
    append(records_, std::as_bytes(std::span(entries.values)));
  }
}

void RowUpdate::exchange(GradientReducer& reducer) {
  const size_t own_bytes = records_.size();
  reducer.collect(records_);
  samples_.clear();
  entries_ = 0;
  for (size_t at = 0; at < records_.size();) {
    const auto [position, count] = load<RecordStart>(&records_[at]);
    const auto* gradient = reinterpret_cast<const float*>(&records_[at + sizeof(RecordStart)]);
    samples_.push_back(
        {position, count, gradient, reinterpret_cast<const uint32_t*>(gradient + width_), gradient + width_ + count});
    entries_ += count;
    at += sizeof(RecordStart) + 4 * (width_ + 2 * count);
  }
  // A rank's own samples were added in order.
  if (records_.size() > own_bytes) std::ranges::sort(samples_, {}, &SampleView::position);
  for (Share& share : shares_) share.is_grouped = false;
}

/// A worker takes the columns of some buckets, and finds each one's row in a hash table.
RowUpdate::Share& RowUpdate::grouped(int worker) {
  Share& share = shares_[worker];
  if (std::exchange(share.is_grouped, true)) return share;
  const Range buckets = Range{0, kBuckets}.part(worker, std::ssize(shares_));
  // Room for all, since the columns may fall unevenly.
  const uint32_t mask = std::bit_ceil(static_cast<uint32_t>(entries_ + entries_ / 2 + 1)) - 1;
  share.table.assign(size_t{mask} + 1, -1);
  share.rows.clear();
  share.terms.clear();
  share.gradient.resize(width_);
  for (const SampleView& sample : samples_) {
    for (int64_t entry = 0; entry < sample.count; ++entry) {
      const uint32_t column = sample.places[entry];
      if (!is_in_buckets(column, buckets)) continue;
      uint32_t slot = mix32(column) & mask;
      while (share.table[slot] >= 0 && share.rows[share.table[slot]].column != column) slot = (slot + 1) & mask;
      const auto term = static_cast<int32_t>(share.terms.size());
      share.terms.push_back({sample.gradient, sample.values[entry], -1});
      if (share.table[slot] >= 0) {
        share.terms[std::exchange(share.rows[share.table[slot]].last, term)].next = term;
      } else {
        share.table[slot] = static_cast<int32_t>(share.rows.size());
        share.rows.push_back({column, term, term});
      }
    }
  }
  return share;
}

const float* RowUpdate::gradient_of(Share& share, const Share::Row& row) const {
  for (int32_t term = row.first; term >= 0; term = share.terms[term].next)
    add_multiple(share.terms[term].gradient, share.terms[term].value, width_, term == row.first, share.gradient.data());
  return share.gradient.data();
}

double RowUpdate::sum_of_squares() {
  std::array<double, kBuckets> squares{};
  context_.run([&](int worker) {
    Share& share = grouped(worker);
    for (const Share::Row& row : share.rows) {
      gradient_of(share, row);
      squares[bucket_of(row.column)] += context_.device.reduce(share.gradient.data(), {}, {0, width_});
    }
  });
  return std::accumulate(squares.begin(), squares.end(), 0.0);
}

/// Plain SGD is linear in the gradient, so a row's terms need not be gathered first.
void RowUpdate::apply_sgd(int worker, float factor, float* rows) {
  std::vector<RowAddition>& additions = shares_[worker].additions;
  const Range buckets = Range{0, kBuckets}.part(worker, std::ssize(shares_));
  additions.resize(entries_);
  size_t count = 0;
  for (const SampleView& sample : samples_) {
    for (int64_t entry = 0; entry < sample.count; ++entry) {
      // No branch, since none could be predicted.
      additions[count] = {sample.gradient, factor * sample.values[entry], sample.places[entry]};
      count += static_cast<size_t>(is_in_buckets(sample.places[entry], buckets));
    }
  }
  context_.device.sparse()->add_to_rows(std::span(additions).first(count), width_, rows);
}

void RowUpdate::update(int worker, const UpdateRule& run_rule, const UpdateArrays& arrays) {
  const UpdateRule rule = run_rule.for_group(settings_);
  if (!rule.needs_exp_avg() && rule.weight_decay == 0) {
    apply_sgd(worker, static_cast<float>(-rule.lr * rule.gradient_scale), arrays.weights + first_weight_);
    return;
  }
  Share& share = grouped(worker);
  const SparseOps& device = *context_.device.sparse();
  const auto arrays_of = [&](size_t row) {
    const int64_t offset = share.rows[row].column * width_;
    return arrays.from(first_weight_ + offset, first_state_ + offset);
  };
  for (size_t row = 0; row < share.rows.size(); ++row) {
    UpdateArrays own = arrays_of(row);
    own.gradient = gradient_of(share, share.rows[row]);
    device.update_row(rule, own, arrays_of(std::min(row + kRowsAhead, share.rows.size() - 1)), width_);
  }
}

}  // namespace convoy
