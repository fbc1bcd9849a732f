#include "data/encoding/input_encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "data/format/listed_array.h"

namespace convoy {
namespace {

constexpr size_t kShortestScalingLoop = 64;

class ArrayEncoder final : public InputEncoder {
 public:
  ArrayEncoder(const Scaling& scaling, const InputForm& form)
      : scaler_(scaling),
        deviations_(scaling.deviation),
        storage_(form),
        makes_entries_(form.is_image() && scaling.offset.empty()) {}

  void encode(ByteView input, const SampleView& /*view*/, float* values) const override {
    if (makes_entries_ && storage_.is_list(input)) {
      std::fill_n(values, storage_.values, 0.0F);
      for_each_nonzero(input, [&](uint32_t place, float value) { values[place] = value; });
    } else {
      Bytes spare;
      scaler_.decode(storage_.dtype, storage_.whole(input, spare).data(), std::span(values, storage_.values));
    }
    scaler_.apply(std::span(values, storage_.values));
  }

  bool makes_entries() const override { return makes_entries_; }

  void encode_entries(ByteView input, Entries& entries) const override {
    const auto channels = static_cast<uint32_t>(deviations_.size());
    for_each_nonzero(input,
                     [&](uint32_t place, float value) { entries.add(place, value / deviations_[place % channels]); });
  }

 private:
  template <typename Take>
  void for_each_nonzero(ByteView input, const Take& take) const {
    const ListedArray list{input, storage_.dtype};
    const bool has_places = storage_.is_list(input);
    const int64_t count = has_places ? list.size() : storage_.values;
    const std::byte* stored = has_places ? list.values() : input.data();
    std::array<float, 1024> piece;
    for (int64_t first = 0; first < count; first += std::ssize(piece)) {
      const int64_t size = std::min(count - first, std::ssize(piece));
      decode_values(storage_.dtype, stored + first * size_of(storage_.dtype), std::span(piece).first(size));
      for (int64_t i = 0; i < size; ++i) {
        if (piece[i] != 0) take(has_places ? list.place(first + i) : static_cast<uint32_t>(first + i), piece[i]);
      }
    }
  }

  Scaler scaler_;
  std::vector<float> deviations_;
  ArrayStorage storage_;
  bool makes_entries_;
};

}  // namespace

Scaler::Scaler(const Scaling& scaling) {
  while (repeated_.mean.size() < kShortestScalingLoop) {
    repeated_.mean.insert(repeated_.mean.end(), scaling.mean.begin(), scaling.mean.end());
    repeated_.deviation.insert(repeated_.deviation.end(), scaling.deviation.begin(), scaling.deviation.end());
  }
  for (size_t i = 0; i < repeated_.mean.size() && !scaling.offset.empty(); ++i)
    repeated_.offset.push_back(scaling.offset_of(i % scaling.mean.size()));
}

void Scaler::decode(DType dtype, const std::byte* stored, std::span<float> values) const {
  const size_t period = repeated_.offset.size();
  if (period == 0) return decode_values(dtype, stored, values);
  std::vector<double> wide;
  for (size_t first = 0; first < values.size(); first += period) {
    wide.resize(std::min(period, values.size() - first));
    decode_values(dtype, stored + first * size_of(dtype), wide);
    for (size_t i = 0; i < wide.size(); ++i) values[first + i] = static_cast<float>(wide[i] - repeated_.offset[i]);
  }
}

void Scaler::apply(std::span<float> values) const {
  const size_t period = repeated_.mean.size();
  for (size_t first = 0; first < values.size(); first += period) {
    const size_t length = std::min(period, values.size() - first);
    for (size_t i = 0; i < length; ++i)
      values[first + i] = (values[first + i] - repeated_.mean[i]) / repeated_.deviation[i];
  }
}

std::unique_ptr<InputEncoder> make_array_encoder(const InputEncoding& encoding, const DatasetInput& data) {
  if (data.form().kind != InputKind::Array || data.form().shape != encoding.form.shape)
    throw input_mismatch(encoding, data);
  return std::make_unique<ArrayEncoder>(encoding.scaling, data.form());
}

std::unique_ptr<InputEncoder> make_raw_encoder(const InputEncoding& encoding) {
  if (encoding.form.kind == InputKind::Table) return make_raw_table_encoder(encoding);
  return std::make_unique<ArrayEncoder>(encoding.scaling, InputForm{.shape = encoding.form.shape, .dtype = DType::F64});
}

Error input_mismatch(const InputEncoding& encoding, const DatasetInput& data) {
  if (encoding.form.is_text() != data.form().is_text()) {
    return Error(fmt::format("{} has {}, but the model takes {}", data.name(), data.form().describe(),
                             encoding.form.is_text() ? "texts" : encoding.form.describe()),
                 "shard the files with --like and the model, or use another model");
  }
  const auto form_text = [](const InputForm& form) {
    return shape_text(form.shape) + (is_one_of(form.kind, InputKind::Array, InputKind::Raster)
                                         ? ""
                                         : fmt::format(" ({})", kInputKindNames.name(form.kind)));
  };
  return Error(fmt::format("{} has samples of shape {}, but the model takes {}", data.name(), form_text(data.form()),
                           form_text(encoding.form)),
               "use data of the kind that the model was trained on; `convoy inspect` describes both");
}

}  // namespace convoy
