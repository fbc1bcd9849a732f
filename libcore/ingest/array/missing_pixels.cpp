#include "ingest/array/missing_pixels.h"

#include <fmt/format.h>

#include <cmath>

#include "ingest/bad_sample.h"

namespace convoy {

ByteView fill_missing_pixels(ByteView pixels, const Schema& schema, FunctionRef<std::string()> place, Bytes& filled) {
  std::vector<double> values(element_count(schema.shape));
  decode_values(schema.dtype, pixels.data(), values);
  const int64_t channels = schema.channels();
  for (int64_t channel = 0; channel < channels; ++channel) {
    double sum = 0;
    double count = 0;
    for (int64_t at = channel; at < std::ssize(values); at += channels) {
      if (std::isnan(values[at])) continue;
      sum += values[at];
      ++count;
    }
    if (count == 0) {
      throw BadSample(fmt::format("{}: the file marks all of its channel {} as missing", place(), channel + 1),
                      "fill that channel in, or save the array without it");
    }
    for (int64_t at = channel; at < std::ssize(values); at += channels) {
      if (std::isnan(values[at])) values[at] = sum / count;
    }
  }
  filled.resize(pixels.size());
  encode_values(values, schema.dtype, filled.data());
  return filled;
}

}  // namespace convoy
