#include "ingest/records/arrow/arrow_values.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>

#include <numeric>

#include "ingest/records/flattening.h"

namespace convoy {
namespace {

/// Calls `visitor` with `array` as the kind of list that it is. Returns false if it is none.
template <typename Visitor>
bool visit_list_array(const arrow::Array& array, const Visitor& visitor) {
  if (!is_list_type(*array.type())) return false;
  if (array.type_id() == arrow::Type::LIST) visitor(static_cast<const arrow::ListArray&>(array));
  if (array.type_id() == arrow::Type::LARGE_LIST) visitor(static_cast<const arrow::LargeListArray&>(array));
  if (array.type_id() == arrow::Type::FIXED_SIZE_LIST) visitor(static_cast<const arrow::FixedSizeListArray&>(array));
  return true;
}

}  // namespace

bool is_list_type(const arrow::DataType& type) {
  return type.id() == arrow::Type::LIST || type.id() == arrow::Type::LARGE_LIST ||
         type.id() == arrow::Type::FIXED_SIZE_LIST;
}

ArrowValues::ArrowValues(const PartRows& rows, const ArrowColumn& column)
    : rows_(rows), array_(rows.fields[column.index]), positions_(rows.rows) {
  std::iota(positions_.begin(), positions_.end(), 0);
  unwrap();
  for (const NestingStep& step : column.path) {
    if (array_->type_id() == arrow::Type::NA) break;
    enter(step);
    unwrap();
  }
}

std::string ArrowValues::place(size_t row) const {
  return fmt::format("{}, row {}", rows_.part->name, rows_.first_row + static_cast<int64_t>(row) + 1);
}

void ArrowValues::unwrap() {
  if (array_->type_id() == arrow::Type::EXTENSION) {
    const auto& extension = static_cast<const arrow::ExtensionArray&>(*array_);
    is_uuid_ = extension.extension_type()->extension_name() == "arrow.uuid";
    array_ = std::shared_ptr(extension.storage());
    return unwrap();
  }
  // Not null_count(), which may count through the whole of a long array for each of its slices.
  if (array_->data()->MayHaveNulls() || array_->type_id() == arrow::Type::NA) {
    for (int64_t& at : positions_) {
      if (at != kMissing && array_->IsNull(at)) at = kMissing;
    }
  }
  if (array_->type_id() != arrow::Type::DICTIONARY) return;
  const auto& codes = static_cast<const arrow::DictionaryArray&>(*array_);
  const int32_t* narrow =
      codes.indices()->type_id() == arrow::Type::INT32 ? codes.data()->GetValues<int32_t>(1) : nullptr;
  for (int64_t& at : positions_) {
    if (at != kMissing) at = narrow != nullptr ? narrow[at] : codes.GetValueIndex(at);
  }
  array_ = arrow::MakeArray(codes.data()->dictionary);
  unwrap();
}

void ArrowValues::enter(const NestingStep& step) {
  std::shared_ptr<arrow::Array> inner;
  if (step.is_list) {
    visit_list_array(*array_, [&](const auto& lists) {
      for (size_t row = 0; row < positions_.size(); ++row) {
        int64_t& at = positions_[row];
        const int64_t length = at == kMissing ? 0 : lists.value_length(at);
        if (length != 0 && length != step.size)
          throw uneven_list_error(step.outer_name, length, step.size).at(place(row));
        at = length == 0 ? kMissing : lists.value_offset(at) + step.item;
      }
      inner = lists.values();
    });
  } else if (array_->type_id() == arrow::Type::STRUCT && array_->num_fields() == step.size) {
    inner = static_cast<const arrow::StructArray&>(*array_).GetFieldByName(step.field);
  }
  if (!inner) {
    throw Error(fmt::format("{}: the column {} is of the type {}, which repeats a name or is not the first part's",
                            rows_.part->name, in_quotes(step.outer_name), in_quotes(array_->type()->ToString())),
                drop_hint(step.outer_name));
  }
  array_ = std::move(inner);
}

int64_t ArrowValues::first_list_length() const {
  int64_t length = 0;
  visit_list_array(*array_, [&](const auto& lists) {
    for (const int64_t at : positions_) {
      if (length == 0 && at != kMissing) length = lists.value_length(at);
    }
  });
  return length;
}

}  // namespace convoy
