#include "data/encoding/raw_input.h"

#include "base/error.h"
#include "data/format/listed_array.h"
#include "data/format/token_row.h"
#include "data/image/stored_image.h"

namespace convoy {

namespace {

template <typename Number>
Shape decode_dense(const InputForm& form, ByteView input, const TileSource* tiles, std::vector<Number>& values) {
  Shape shape = form.kind == InputKind::Raster ? with_extent(form.shape, extent_of(form, input)) : form.shape;
  values.resize(element_count(shape));
  Bytes spare;
  decode_values(form.dtype, dense_values(form, input, tiles, spare).data(), values);
  return shape;
}

}  // namespace

ByteView dense_values(const InputForm& form, ByteView input, const TileSource* tiles, Bytes& spare) {
  if (form.kind != InputKind::Raster) return ArrayStorage(form).whole(input, spare);
  const Raster raster(input, form, tiles);
  const Box whole = Box::of(raster.extent());
  const int64_t pixel_bytes = form.channels() * size_of(form.dtype);
  spare.resize(whole.pixels() * pixel_bytes);
  raster.for_each_part(whole, [&](const Box& part, ByteView values) {
    for_each_row(part, part, whole, [&](int64_t from, int64_t to, int64_t count) {
      std::memcpy(&spare[to * pixel_bytes], &values[from * pixel_bytes], count * pixel_bytes);
    });
  });
  return spare;
}

Shape decode_input(const InputForm& form, ByteView input, const TileSource* tiles, std::vector<float>& values) {
  if (form.kind == InputKind::Image) return decode_stored_image(input, form.channels(), values);
  if (form.is_text()) {
    const TokenRow row{input, form.dtype};
    values.assign(form.shape[0], -1);
    for (int64_t token = 0; token < std::min(row.size(), form.shape[0]); ++token)
      values[token] = static_cast<float>(row.id(token));
    return form.shape;
  }
  if (form.kind != InputKind::Sparse) return decode_dense(form, input, tiles, values);
  values.assign(form.channels(), 0);
  const SparseRow row{input};
  for (int64_t entry = 0; entry < row.size(); ++entry) {
    const int64_t column = row.index(entry) - form.first_index;
    if (column < 0 || column >= form.channels())
      throw Error("a shard holds an index beyond its width", "make the data set again");
    values[column] = row.value(entry);
  }
  return form.shape;
}

Shape decode_input(const InputForm& form, ByteView input, const TileSource* tiles, std::vector<double>& values) {
  if (!is_one_of(form.kind, InputKind::Image, InputKind::Sparse, InputKind::Tokens))
    return decode_dense(form, input, tiles, values);
  std::vector<float> floats;
  Shape shape = decode_input(form, input, tiles, floats);
  values.assign(floats.begin(), floats.end());
  return shape;
}

}  // namespace convoy
