#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/text.h"
#include "data/encoding/input_encoder.h"

namespace convoy {
namespace {

/// Encodes sparse rows. A stored index means the same column in the data and in the model, whatever their widths.
class SparseEncoder final : public InputEncoder {
 public:
  explicit SparseEncoder(const InputEncoding& encoding)
      : first_index_(encoding.form.first_index), deviations_(encoding.scaling.deviation) {}

  bool has_column(uint32_t index) const {
    return index >= first_index_ && index - first_index_ < std::ssize(deviations_);
  }

  void encode(ByteView input, const SampleView& /*view*/, float* values) const override {
    std::fill_n(values, deviations_.size(), 0.0F);
    const SparseRow row{input};
    for (int64_t entry = 0; entry < row.size(); ++entry) {
      const int64_t column = row.index(entry) - first_index_;
      if (has_column(row.index(entry))) values[column] = row.value(entry) / deviations_[column];
    }
  }

  bool makes_entries() const override { return true; }

  void encode_entries(ByteView input, Entries& entries) const override {
    const SparseRow row{input};
    for (int64_t entry = 0; entry < row.size(); ++entry) {
      if (row.value(entry) != 0 && has_column(row.index(entry)))
        entries.add(row.index(entry) - first_index_, row.value(entry));
    }
    // Scaling has a loop of its own, so that its cache misses overlap.
    for (int64_t entry = 0; entry < entries.size(); ++entry)
      entries.values[entry] /= deviations_[entries.places[entry]];
  }

 private:
  int64_t first_index_;
  std::vector<float> deviations_;
};

}  // namespace

std::unique_ptr<InputEncoder> make_sparse_encoder(const InputEncoding& encoding, const DatasetInput& data) {
  if (data.form().kind != encoding.form.kind) throw input_mismatch(encoding, data);
  auto encoder = std::make_unique<SparseEncoder>(encoding);
  const int64_t unknown = std::ranges::count_if(data.statistics().peaks,
                                                [&](const auto& peak) { return !encoder->has_column(peak.first); });
  if (unknown > 0) {
    const int64_t first = encoding.form.first_index;
    warn(fmt::format("{} has values in {} outside the model's, {} to {}; they are ignored", data.name(),
                     count_text(unknown, "column"), first, first + encoding.form.channels() - 1));
  }
  return encoder;
}

}  // namespace convoy
