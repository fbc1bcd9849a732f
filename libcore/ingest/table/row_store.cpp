#include "ingest/table/row_store.h"

namespace convoy {
namespace {

struct RowBlockSizes {
  int64_t rows;
  size_t bad_rows;
  size_t values;
  size_t texts;
};

}  // namespace

void RowStore::add(const RowBlock& block) {
  file_.write(
      bytes_of_value(RowBlockSizes{block.rows, block.bad_rows.size(), block.values.size(), block.texts.size()}));
  file_.write(std::as_bytes(std::span(block.bad_rows)));
  file_.write(std::as_bytes(std::span(block.values)));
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
  read(block.values, sizes.values);
  read(block.texts, sizes.texts);
}

}  // namespace convoy
