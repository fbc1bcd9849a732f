// The two layouts of pandas' to_hdf. Both keep the columns of one type together, as a block.

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/array/hdf5/hdf5_conventions.h"
#include "ingest/array/hdf5/pickled_atoms.h"
#include "ingest/table/table_source.h"

namespace convoy {
namespace {

constexpr std::string_view kPickledNone = "N.";

Error unread_pandas_layout(std::string_view what) {
  return Error(fmt::format("it is a pandas table whose {} convoy does not read", what),
               "save it with reset_index(), plain column names and format=\"table\"");
}

/// `dtype` is pandas' name for a column's type, such as "datetime64[us, UTC]". Dates and durations are stored as int64.
ElementType pandas_column_type(const ElementType& stored, std::string_view dtype) {
  const bool is_date = dtype.starts_with("datetime64");
  if ((!is_date && !dtype.starts_with("timedelta64")) || stored.dtype != DType::I64) return stored;
  const size_t bracket = dtype.find('[');
  const std::string_view unit = bracket == std::string_view::npos ? "ns" : dtype.substr(bracket + 1);
  return numpy_type(fmt::format("<{}8[{}]", is_date ? 'M' : 'm', unit.substr(0, unit.find_first_of(",]"))));
}

class PandasTable {
 public:
  PandasTable(hid_t root, const std::string& path, const ArrayBundle& bundle)
      : root_(root),
        bundle_(bundle),
        group_(open_hdf5_object(root, path)),
        attributes_(*group_),
        table_{.name = path} {}

  BundledArray describe() {
    const std::string kind = attributes_.text("pandas_type");
    if (kind == "frame") {
      read_fixed_frame();
    } else if (kind == "series") {
      const std::string name = attributes_.text("name");
      add_fixed_index("index");
      add_fixed_block("values", {name.empty() || name == kPickledNone ? table_.name : name});
    } else if (kind == "frame_table" || kind == "series_table") {
      read_appendable();
    } else {
      throw unread_pandas_layout(fmt::format("type, {},", in_quotes(kind)));
    }
    if (table_.columns.empty()) throw Error("it is a pandas table with no columns", "name another");
    return std::move(table_);
  }

 private:
  std::string path_of(const std::string& part) const { return table_.name + '/' + part; }

  const BundledArray& part_named(const std::string& part) const {
    const BundledArray* array = bundle_.find(path_of(part));
    if (array == nullptr) throw unread_pandas_layout("layout");
    return *array;
  }

  std::string attribute_of(const std::string& part, const std::string& name) const {
    return Hdf5Attributes(*open_hdf5_object(root_, path_of(part))).text(name);
  }

  /// The elements of a short array, as text. For records, the last field of each.
  std::vector<std::string> texts_in(const std::string& part) const {
    const BundledArray& array = part_named(part);
    const int64_t count = element_count(array.header.shape);
    if (array.problem) throw unread_pandas_layout("names");
    if (count > kMaxTargets)
      throw Error(fmt::format("it has over {} columns or categories", count_text(kMaxTargets)), "save fewer");
    const RecordField field =
        array.header.fields.empty() ? RecordField{.type = array.header.element()} : array.header.fields.back();
    if (field.problem || field.type.is_record()) throw unread_pandas_layout("names");
    ArrayReader reader = bundle_.open(array.name, {});
    std::vector<std::string> texts;
    for (int64_t i = 0; i < count; ++i) {
      const std::span<std::byte> element = reader.read_stored(1).subspan(field.offset, field.type.element_bytes());
      texts.push_back(element_text(field.type, make_native(field.type, element).data(), {}));
    }
    return texts;
  }

  /// An index of integers without a name only numbers the rows, and is left out.
  void add_index(const BundledArray& array, RecordField field, const std::string& name, const std::string& kind) {
    if (array.header.shape.size() != 1) throw unread_pandas_layout("index");
    table_.header.shape = array.header.shape;
    if (name.empty() && kind == "integer") return;
    field.name = name.empty() ? "index" : name;
    field.type = pandas_column_type(field.type, kind);
    table_.columns.push_back({array.name, std::move(field)});
  }

  /// `block` has a value for each of `names`.
  void add_block(const std::string& array, const RecordField& block, const std::vector<std::string>& names) {
    if (!block.problem && element_count(block.shape) != std::ssize(names)) throw unread_pandas_layout("column names");
    if (table_.columns.size() + names.size() > kMaxTableColumns)
      throw Error(fmt::format("it has over {} columns, which is the limit", count_text(kMaxTableColumns)),
                  "save fewer");
    for (size_t i = 0; i < names.size(); ++i) {
      const int64_t offset = block.offset + static_cast<int64_t>(i) * block.type.element_bytes();
      table_.columns.push_back({array, {names[i], offset, {}, block.type, block.problem}});
    }
  }

  /// Puts the columns from `first` on into the order of `names`.
  void sort_columns(size_t first, const std::vector<std::string>& names) {
    std::map<std::string, size_t> places;
    for (size_t i = 0; i < names.size(); ++i) places[names[i]] = i;
    std::ranges::stable_sort(std::span(table_.columns).subspan(first), std::less(),
                             [&](const BundledField& column) { return places[column.field.name]; });
  }

  void add_fixed_index(const std::string& part) {
    if (attributes_.text(part + "_variety") == "multi" || part_named(part).problem) throw unread_pandas_layout("index");
    const BundledArray& array = part_named(part);
    const std::string name = attribute_of(part, "name");
    add_index(array, {.type = array.header.element()}, name == kPickledNone ? "" : name, attribute_of(part, "kind"));
  }

  void add_fixed_block(const std::string& part, const std::vector<std::string>& names) {
    const BundledArray& array = part_named(part);
    RecordField block;
    if (attribute_of(part, "PSEUDOATOM") == "object") {
      block.problem = Error("pandas pickled it, as it does text in its default format",
                            "save the table with to_hdf(..., format=\"table\")");
    } else if (array.problem) {
      block.problem = array.problem;
    } else {
      const Shape& shape = array.header.shape;
      if (shape.empty() || shape[0] != table_.header.shape[0]) throw unread_pandas_layout("layout");
      block.shape.assign(shape.begin() + 1, shape.end());
      block.type = pandas_column_type(array.header, attribute_of(part, "value_type"));
    }
    add_block(array.name, block, names);
  }

  void read_fixed_frame() {
    if (attributes_.text("axis0_variety") == "multi") throw unread_pandas_layout("column names");
    add_fixed_index("axis1");
    const size_t first = table_.columns.size();
    for (int i = 0; bundle_.find(path_of(fmt::format("block{}_items", i))) != nullptr; ++i)
      add_fixed_block(fmt::format("block{}_values", i), texts_in(fmt::format("block{}_items", i)));
    sort_columns(first, texts_in("axis0"));
  }

  void read_appendable() {
    const BundledArray& array = part_named("table");
    if (!array.is_table() || array.header.fields.empty()) throw unread_pandas_layout("layout");
    const std::vector<std::string> info = pickled_atoms(attributes_.text("info"));
    const auto key = std::ranges::find(info, "index_name");
    add_index(array, array.header.fields[0], info.end() - key > 1 ? key[1] : "", attribute_of("table", "index_kind"));
    const size_t first = table_.columns.size();
    for (RecordField block : std::span(array.header.fields).subspan(1)) {
      block.type = pandas_column_type(block.type, attribute_of("table", block.name + "_dtype"));
      if (attribute_of("table", block.name + "_meta") == "category") {
        block.type.coding = ValueCoding{.missing = {-1}};
        for (std::string& category : texts_in(fmt::format("meta/{}/meta/table", block.name)))
          block.type.value_names.emplace(block.type.value_names.size(), std::move(category));
      }
      add_block(array.name, block, pickled_atoms(attribute_of("table", block.name + "_kind")));
    }
    sort_columns(first, pickled_atoms(attributes_.text("non_index_axes")));
  }

  hid_t root_;
  const ArrayBundle& bundle_;
  Hdf5Id group_;
  Hdf5Attributes attributes_;
  BundledArray table_;
};

}  // namespace

BundledArray describe_pandas_table(hid_t root, const std::string& path, const ArrayBundle& bundle) {
  return PandasTable(root, path, bundle).describe();
}

}  // namespace convoy
