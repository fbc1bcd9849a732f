#include "ingest/array/hdf5/hdf5_types.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>
#include <memory>
#include <type_traits>

#include "base/text.h"
#include "ingest/table/table_source.h"

namespace convoy {
namespace {

static_assert(std::is_same_v<hid_t, int64_t>, "HDF5 1.10 or later is needed");

/// Copies and frees a string that the library returned.
std::string take_hdf5_string(char* characters) {
  const std::unique_ptr<char, herr_t (*)(void*)> owner(characters, H5free_memory);
  if (!owner) throw hdf5_failure();
  return characters;
}

Hdf5Id describe_hdf5_integer(hid_t type, ElementType& element) {
  const size_t bits = 8 * H5Tget_size(type);
  const char* sign = H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "";
  const std::optional<DType> dtype = dtype_named(fmt::format("{}int{}", sign, bits));
  element.dtype = dtype.value_or(DType::I64);
  Hdf5Id native(H5Tcopy(dtype ? type : H5T_STD_I64LE));
  if (!dtype) return native;
  hdf5_checked(H5Tset_order(*native, H5T_ORDER_LE));
  hdf5_checked(H5Tset_offset(*native, 0));
  hdf5_checked(H5Tset_precision(*native, bits));
  return native;
}

Hdf5Id describe_hdf5_float(hid_t type, ElementType& element) {
  constexpr size_t kHalfBias = 15;
  const size_t bytes = H5Tget_size(type);
  if (bytes == 2 && H5Tget_ebias(type) == kHalfBias) {
    element.dtype = DType::F16;
    element.big_endian = H5Tget_order(type) == H5T_ORDER_BE;
    return Hdf5Id(H5Tcopy(type));
  }
  element.dtype = bytes <= 4 ? DType::F32 : DType::F64;
  return Hdf5Id(H5Tcopy(bytes <= 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE));
}

Hdf5Id describe_hdf5_enum(hid_t type, ElementType& element) {
  const Hdf5Id base(H5Tget_super(type));
  describe_hdf5_integer(*base, element);
  if (std::cmp_not_equal(H5Tget_size(type), size_of(element.dtype)) || H5Tget_size(*base) > sizeof(int64_t)) {
    throw Error("its enumeration has an unusual size", "save it as plain integers");
  }
  element.big_endian = H5Tget_order(*base) == H5T_ORDER_BE;
  for (int member = 0; member < H5Tget_nmembers(type); ++member) {
    int64_t value = 0;
    hdf5_checked(H5Tget_member_value(type, member, &value));
    hdf5_checked(H5Tconvert(*base, H5T_NATIVE_INT64, 1, &value, nullptr, H5P_DEFAULT));
    element.value_names[value] = printable(take_hdf5_string(H5Tget_member_name(type, member)));
  }
  // How h5py stores NumPy's bool.
  if (size_of(element.dtype) == 1 && element.value_names == decltype(element.value_names){{0, "FALSE"}, {1, "TRUE"}}) {
    element.dtype = DType::Bool;
    element.value_names.clear();
  }
  return Hdf5Id(H5Tcopy(type));
}

Hdf5Id describe_hdf5_string(hid_t type, ElementType& element) {
  Hdf5Id native(H5Tcopy(type));
  const bool is_variable = H5Tis_variable_str(type) > 0;
  element.text_length = is_variable ? kMaxHdf5StringBytes : static_cast<int64_t>(H5Tget_size(type));
  if (element.text_length < 1 || element.text_length > kMaxTextLength) {
    throw Error(fmt::format("its strings are over the limit of {}", count_text(kMaxTextLength, "byte")),
                "shorten them");
  }
  // The conversion clears whatever follows a terminator.
  if (!is_variable) hdf5_checked(H5Tset_strpad(*native, H5T_STR_NULLPAD));
  return native;
}

Error unread_hdf5_type() {
  return Error("its values are neither single numbers nor strings", "save it as a plain array, padded to one shape");
}

/// h5py stores NumPy's dates and durations as opaque values, with their type in the tag.
Hdf5Id describe_hdf5_opaque(hid_t type, ElementType& element) {
  constexpr std::string_view kPrefix = "NUMPY:";
  const std::string tag = take_hdf5_string(H5Tget_tag(type));
  if (!tag.starts_with(kPrefix)) throw unread_hdf5_type();
  element = numpy_type(std::string_view(tag).substr(kPrefix.size()));
  if (std::cmp_not_equal(element.element_bytes(), H5Tget_size(type))) throw unread_hdf5_type();
  return Hdf5Id(H5Tcopy(type));
}

Hdf5MemoryType describe_hdf5_type(hid_t type, int depth, ElementType& element);

Hdf5MemoryType describe_hdf5_field(hid_t type, int depth, RecordField& field) {
  if (H5Tget_class(type) != H5T_ARRAY) return describe_hdf5_type(type, depth, field.type);
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = hdf5_checked(H5Tget_array_dims2(type, sizes.data()));
  field.shape.assign(sizes.begin(), sizes.begin() + rank);
  const Hdf5MemoryType base = describe_hdf5_type(*Hdf5Id(H5Tget_super(type)), depth, field.type);
  if (!base.strings.empty())
    throw Error("it is a list of strings of variable length", "give the strings a fixed length");
  return {Hdf5Id(H5Tarray_create2(*base.type, rank, sizes.data())), {}};
}

/// The library matches members by name, so those that cannot be read are left out of the type in memory.
Hdf5MemoryType describe_hdf5_compound(hid_t type, int depth, ElementType& element) {
  if (depth == kMaxRecordDepth)
    throw Error(fmt::format("its records nest over {} deep, which is the limit", kMaxRecordDepth), "flatten them");
  Hdf5MemoryType record{Hdf5Id(H5Tcreate(H5T_COMPOUND, kMaxTableRowBytes)), {}};
  for (int member = 0; member < hdf5_checked(H5Tget_nmembers(type)); ++member) {
    RecordField field{.name = take_hdf5_string(H5Tget_member_name(type, member)), .offset = element.record_bytes};
    try {
      const Hdf5MemoryType inner = describe_hdf5_field(*Hdf5Id(H5Tget_member_type(type, member)), depth + 1, field);
      const int64_t end = field.offset + element_count({element_count(field.shape), field.type.element_bytes()});
      if (std::cmp_greater(end, kMaxTableRowBytes))
        throw Error("it takes its record past the limit of 16 MiB", "save it as a plain array");
      hdf5_checked(H5Tinsert(*record.type, field.name.c_str(), field.offset, *inner.type));
      for (const int64_t offset : inner.strings) record.strings.push_back(field.offset + offset);
      element.record_bytes = end;
    } catch (const Error& error) {
      field.problem = error;
    }
    element.fields.push_back(std::move(field));
  }
  if (!element.is_record()) throw unread_hdf5_type();
  // These are the names that h5py and MATLAB give the parts of a complex number.
  const std::string names = element.fields[0].name + ' ' + element.fields.back().name;
  if (depth == 0 && element.fields.size() == 2 && (names == "r i" || names == "real imag"))
    throw Error("it holds complex numbers", "save the real and imaginary parts, or the magnitudes, as an array");
  hdf5_checked(H5Tset_size(*record.type, element.record_bytes));
  return record;
}

Hdf5MemoryType describe_hdf5_type(hid_t type, int depth, ElementType& element) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER: return {describe_hdf5_integer(type, element), {}};
    case H5T_FLOAT: return {describe_hdf5_float(type, element), {}};
    case H5T_ENUM: return {describe_hdf5_enum(type, element), {}};
    case H5T_OPAQUE: return {describe_hdf5_opaque(type, element), {}};
    case H5T_STRING:
      return {describe_hdf5_string(type, element), std::vector<int64_t>(H5Tis_variable_str(type) > 0 ? 1 : 0, 0)};
    case H5T_COMPOUND: return describe_hdf5_compound(type, depth, element);
    default: break;
  }
  if (H5Tget_class(type) != H5T_BITFIELD || H5Tget_size(type) != 1) throw unread_hdf5_type();
  element.dtype = DType::Bool;  // as PyTables stores it
  return {Hdf5Id(H5Tcopy(type)), {}};
}

}  // namespace

Error hdf5_failure() {
  std::string reason = "error";
  const auto take_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &reason);
  return Error(fmt::format("it is damaged, cut short or in use: HDF5 says {}", in_quotes(reason)),
               "close it in the program that writes it, or copy it again");
}

Hdf5Id::~Hdf5Id() {
  if (id_ >= 0) H5Idec_ref(id_);
}

Hdf5Id hdf5_access_within_file() {
  Hdf5Id access(H5Pcreate(H5P_DATASET_ACCESS));
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void*) { return -1; };
  hdf5_checked(H5Pset_elink_cb(*access, refuse, nullptr));
  return access;
}

Hdf5Id open_hdf5_object(hid_t root, const std::string& path) {
  return Hdf5Id(H5Oopen(root, path.c_str(), *hdf5_access_within_file()));
}

Hdf5MemoryType describe_hdf5_dataset(hid_t dataset, ArrayHeader& header) {
  const Hdf5Id space(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = hdf5_checked(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr));
  header.shape.assign(sizes.begin(), sizes.begin() + rank);
  if (H5Sget_simple_extent_type(*space) == H5S_NULL) header.shape = {0};
  element_count(header.shape);
  return describe_hdf5_type(*Hdf5Id(H5Dget_type(dataset)), 0, header);
}

}  // namespace convoy
