#include "ingest/records/arrow/arrow_cells.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/util/float16.h>
#include <arrow/visit_array_inline.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "ingest/records/arrow/arrow_values.h"
#include "ingest/records/flattening.h"

namespace convoy {
namespace {

/// Formats a number as Python prints it.
template <typename Number>
std::string number_as_cell(Number number) {
  std::string text = fmt::format("{}", number);
  if (std::is_floating_point_v<Number> && text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

/// Rewrites Arrow's "03:04:05.000+0100" or "03:04:05.000Z", with or without a date, as pandas' "03:04:05+01:00".
std::string time_as_cell(std::string_view text, bool has_zone) {
  const size_t end = has_zone ? std::min(text.find_last_of("Z+-"), text.size()) : text.size();
  const std::string_view zone = text.substr(end) == "Z" ? "+0000" : text.substr(end);
  text = text.substr(0, end);
  const size_t point = text.find('.');
  if (text.find_last_not_of('0') == point) text = text.substr(0, point);
  return zone.size() < 3 ? std::string(text) : fmt::format("{}{}:{}", text, zone.substr(0, 3), zone.substr(3));
}

bool is_cell_text(std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return static_cast<signed char>(letter) > 0; })) return true;
  return is_utf8(text) && text.find('\0') == std::string_view::npos;
}

/// A visitor of arrays, for arrow::VisitArrayInline().
class CellWriter {
 public:
  CellWriter(const ArrowValues& values, const std::string& name, CellUse use)
      : values_(values), positions_(values.positions()), name_(name), use_(use) {}

  template <typename Array>
  arrow::Status Visit(const Array& array) {  // NOLINT(readability-identifier-naming): Arrow's name
    using Type = typename Array::TypeClass;
    if constexpr (std::is_same_v<Type, arrow::HalfFloatType>) {
      write_numbers([&](int64_t at) { return arrow::util::Float16::FromBits(array.Value(at)).ToFloat(); });
    } else if constexpr (arrow::is_number_type<Type>::value) {
      write_numbers([numbers = array.raw_values()](int64_t at) { return numbers[at]; });
    } else if constexpr (std::is_same_v<Type, arrow::DurationType>) {
      const double per_second = std::pow(1000.0, static_cast<int>(static_cast<const Type&>(*array.type()).unit()));
      write_numbers([&](int64_t at) { return static_cast<double>(array.Value(at)) / per_second; });
    } else if constexpr (std::is_same_v<Type, arrow::BooleanType>) {
      for_each_value([&](size_t row, int64_t at) { set_text(row, array.Value(at) ? "True" : "False"); });
    } else if constexpr (arrow::is_decimal_type<Type>::value || arrow::is_date_type<Type>::value ||
                         arrow::is_time_type<Type>::value || arrow::is_timestamp_type<Type>::value) {
      return write_as_arrow_does();
    } else if constexpr (arrow::has_string_view<Type>::value) {
      write_strings(array);
    } else if constexpr (!std::is_same_v<Type, arrow::NullType>) {
      return arrow::Status::NotImplemented("it is of the type ", array.type()->ToString());
    }
    return arrow::Status::OK();
  }

  ColumnCells cells;

 private:
  template <typename Task>
  void for_each_value(const Task& task) {
    for (size_t row = 0; row < positions_.size(); ++row) {
      if (positions_[row] != ArrowValues::kMissing) task(row, positions_[row]);
    }
  }

  void set_text(size_t row, std::string_view text) {
    if (cells.texts.empty()) cells.texts.resize(positions_.size());
    cells.texts[row] = text;
  }

  void keep_text(size_t row, std::string text) {
    if (cells.written.empty()) cells.written.resize(positions_.size());
    set_text(row, cells.written[row] = std::move(text));
  }

  template <typename Getter>
  void write_numbers(const Getter& number_at) {
    // A double would round a longer integer.
    constexpr double kBound = std::is_integral_v<decltype(number_at(0))> ? 0x1p53 : HUGE_VAL;
    const double bound = use_ == CellUse::Value ? kBound : 0;
    cells.numbers.assign(positions_.size(), std::numeric_limits<double>::quiet_NaN());
    bool has_texts = false;
    for_each_value([&, numbers = cells.numbers.data()](size_t row, int64_t at) {
      numbers[row] = static_cast<double>(number_at(at));
      has_texts |= std::abs(numbers[row]) >= bound;
    });
    if (!has_texts) return;
    for_each_value([&](size_t row, int64_t at) {
      if (std::abs(cells.numbers[row]) < bound || std::isnan(cells.numbers[row])) return;
      cells.numbers[row] = std::numeric_limits<double>::quiet_NaN();
      keep_text(row, number_as_cell(number_at(at)));
    });
  }

  template <typename Array>
  void write_strings(const Array& array) {
    cells.texts.resize(positions_.size());
    // The entries of a small dictionary are each checked once.
    std::vector<std::string_view> checked(array.length() < std::ssize(positions_) ? array.length() : 0);
    for_each_value([&](size_t row, int64_t at) {
      if (!checked.empty() && !checked[at].empty()) {
        cells.texts[row] = checked[at];
        return;
      }
      write_bytes(row, array.GetView(at));
      if (!checked.empty()) checked[at] = cells.texts[row];
    });
  }

  void write_bytes(size_t row, std::string_view bytes) {
    if (values_.is_uuid()) {
      const auto hex = [&](size_t from, size_t size) { return fmt::join(bytes_of(bytes).subspan(from, size), ""); };
      return keep_text(row, fmt::format("{:02x}-{:02x}-{:02x}-{:02x}-{:02x}", hex(0, 4), hex(4, 2), hex(6, 2),
                                        hex(8, 2), hex(10, 6)));
    }
    const bool is_long = bytes.size() > kMaxTableRowBytes;
    if (!is_long && is_cell_text(bytes)) return set_text(row, use_ == CellUse::Verbatim ? bytes : trim(bytes));
    throw Error(fmt::format("{}: the column {} holds {}: {}", values_.place(row), in_quotes(name_),
                            is_long ? "over 16 MiB, which is the limit" : "bytes that are not text in UTF-8",
                            in_quotes(bytes.substr(0, 16))),
                drop_hint(name_));
  }

  arrow::Status write_as_arrow_does() {
    arrow::Int64Builder builder;
    ARROW_RETURN_NOT_OK(builder.Reserve(std::ssize(positions_)));
    for_each_value([&](size_t /*row*/, int64_t at) { builder.UnsafeAppend(at); });
    ARROW_ASSIGN_OR_RAISE(const auto indices, builder.Finish());
    ARROW_ASSIGN_OR_RAISE(const auto taken, arrow::compute::Take(*values_.array(), *indices));
    ARROW_ASSIGN_OR_RAISE(const auto strings, arrow::compute::Cast(*taken, arrow::utf8()));
    const arrow::DataType& type = *taken->type();
    const bool has_zone =
        type.id() == arrow::Type::TIMESTAMP && !static_cast<const arrow::TimestampType&>(type).timezone().empty();
    int64_t next = 0;
    for_each_value([&](size_t row, int64_t /*at*/) {
      const std::string_view text = static_cast<const arrow::StringArray&>(*strings).GetView(next++);
      keep_text(row, arrow::is_decimal(type.id()) ? std::string(text) : time_as_cell(text, has_zone));
    });
    return arrow::Status::OK();
  }

  const ArrowValues& values_;
  std::span<const int64_t> positions_;
  const std::string& name_;
  CellUse use_;
};

}  // namespace

ColumnCells read_column_cells(const PartRows& rows, const ArrowColumn& column, CellUse use) {
  ColumnCells cells;
  if (column.origin == ArrowColumn::Origin::Partition) {
    cells.texts.assign(rows.rows, rows.part->partition[column.index]);
  } else if (column.origin == ArrowColumn::Origin::Range) {
    for (int64_t row = rows.first_row; row < rows.first_row + rows.rows; ++row)
      cells.written.push_back(std::to_string(column.range_start + row * column.range_step));
    cells.texts.assign(cells.written.begin(), cells.written.end());
  } else if (column.origin == ArrowColumn::Origin::Field) {
    const ArrowValues values(rows, column);
    CellWriter writer(values, column.name, use);
    if (const arrow::Status status = arrow::VisitArrayInline(*values.array(), &writer); !status.ok()) {
      throw Error(fmt::format("{}: the column {} cannot be read: {}", rows.part->name, in_quotes(column.name),
                              printable(status.message())),
                  drop_hint(column.name));
    }
    cells = std::move(writer.cells);
  }
  return cells;
}

}  // namespace convoy
