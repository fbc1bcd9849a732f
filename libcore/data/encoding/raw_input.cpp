#include "data/encoding/raw_input.h"

#include "base/error.h"
#include "data/format/listed_array.h"
#include "data/image/stored_image.h"

namespace convoy {

Shape decode_input(const Schema& schema, ByteView input, std::vector<float>& values) {
  if (schema.kind == InputKind::Image) return decode_stored_image(input, schema.channels(), values);
  values.assign(element_count(schema.shape), 0);
  Bytes spare;
  if (schema.kind != InputKind::Sparse)
    decode_values(schema.dtype, ArrayStorage(schema).whole(input, spare).data(), values);
  const SparseRow row{input};
  for (int64_t entry = 0; schema.kind == InputKind::Sparse && entry < row.size(); ++entry) {
    const int64_t column = row.index(entry) - schema.first_index;
    if (column < 0 || column >= schema.channels())
      throw Error("a shard holds an index beyond its width", "make the data set again");
    values[column] = row.value(entry);
  }
  return schema.shape;
}

Shape decode_input(const Schema& schema, ByteView input, std::vector<double>& values) {
  if (schema.kind == InputKind::Image || schema.kind == InputKind::Sparse) {
    std::vector<float> floats;
    Shape shape = decode_input(schema, input, floats);
    values.assign(floats.begin(), floats.end());
    return shape;
  }
  values.resize(element_count(schema.shape));
  Bytes spare;
  decode_values(schema.dtype, ArrayStorage(schema).whole(input, spare).data(), values);
  return schema.shape;
}

}  // namespace convoy
