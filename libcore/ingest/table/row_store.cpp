#include "ingest/table/row_store.h"

namespace convoy {
namespace {

struct RowBlockSizes {
  int64_t rows;
  size_t bad_rows;
  size_t doubles;
  size_t floats;
  size_t texts;
};

}  // namespace

void RowStore::add(const RowBlock& block, bool as_doubles) {
  const std::span doubles = std::span(block.values).first(as_doubles ? block.values.size() : 0);
  floats_.assign(block.values.begin() + std::ssize(doubles), block.values.end());
  file_.write(bytes_of_value(
      RowBlockSizes{block.rows, block.bad_rows.size(), doubles.size(), floats_.size(), block.texts.size()}));
  file_.write(std::as_bytes(std::span(block.bad_rows)));
  file_.write(std::as_bytes(doubles));
  file_.write(std::as_bytes(std::span(floats_)));
  file_.write(block.texts);
}

void RowStore::read_next(RowBlock& block) {
  const auto read = [&](auto& items, size_t count) {
    items.resize(count);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(items));
    file_.read_at(read_bytes_, bytes);
    read_bytes_ += std::ssize(bytes);
  };
  Bytes head;
  read(head, sizeof(RowBlockSizes));
  const auto sizes = load<RowBlockSizes>(head.data());
  block.rows = sizes.rows;
  read(block.bad_rows, sizes.bad_rows);
  if (sizes.floats == 0) {
    read(block.values, sizes.doubles);
  } else {
    read(floats_, sizes.floats);
    block.values.assign(floats_.begin(), floats_.end());
  }
  read(block.texts, sizes.texts);
}

}  // namespace convoy
