#include "ingest/array/hdf5_types.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>
#include <type_traits>

#include "base/text.h"

namespace convoy {
namespace {

static_assert(std::is_same_v<hid_t, int64_t>, "HDF5 1.10 or later is needed");

Hdf5Id describe_hdf5_integer(hid_t type, ArrayHeader& header) {
  const size_t bits = 8 * H5Tget_size(type);
  const char* sign = H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "";
  const std::optional<DType> dtype = dtype_named(fmt::format("{}int{}", sign, bits));
  header.dtype = dtype.value_or(DType::I64);
  Hdf5Id native(H5Tcopy(dtype ? type : H5T_STD_I64LE));
  if (!dtype) return native;
  hdf5_checked(H5Tset_order(*native, H5T_ORDER_LE));
  hdf5_checked(H5Tset_offset(*native, 0));
  hdf5_checked(H5Tset_precision(*native, bits));
  return native;
}

Hdf5Id describe_hdf5_float(hid_t type, ArrayHeader& header) {
  constexpr size_t kHalfBias = 15;
  const size_t bytes = H5Tget_size(type);
  if (bytes == 2 && H5Tget_ebias(type) == kHalfBias) {
    header.dtype = DType::F16;
    header.big_endian = H5Tget_order(type) == H5T_ORDER_BE;
    return Hdf5Id(H5Tcopy(type));
  }
  header.dtype = bytes <= 4 ? DType::F32 : DType::F64;
  return Hdf5Id(H5Tcopy(bytes <= 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE));
}

Hdf5Id describe_hdf5_enum(hid_t type, ArrayHeader& header) {
  const Hdf5Id base(H5Tget_super(type));
  describe_hdf5_integer(*base, header);
  if (std::cmp_not_equal(H5Tget_size(type), size_of(header.dtype)) || H5Tget_size(*base) > sizeof(int64_t)) {
    throw Error("its enumeration has an unusual size", "save it as plain integers");
  }
  header.big_endian = H5Tget_order(*base) == H5T_ORDER_BE;
  for (int member = 0; member < H5Tget_nmembers(type); ++member) {
    int64_t value = 0;
    hdf5_checked(H5Tget_member_value(type, member, &value));
    hdf5_checked(H5Tconvert(*base, H5T_NATIVE_INT64, 1, &value, nullptr, H5P_DEFAULT));
    const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, member), H5free_memory);
    if (name) header.value_names[value] = printable(name.get());
  }
  // How h5py stores NumPy's bool.
  if (size_of(header.dtype) == 1 && header.value_names == decltype(header.value_names){{0, "FALSE"}, {1, "TRUE"}}) {
    header.dtype = DType::Bool;
    header.value_names.clear();
  }
  return Hdf5Id(H5Tcopy(type));
}

Hdf5Id describe_hdf5_string(hid_t type, ArrayHeader& header) {
  Hdf5Id native(H5Tcopy(type));
  const bool is_variable = H5Tis_variable_str(type) > 0;
  header.text_length = is_variable ? kMaxHdf5StringBytes : static_cast<int64_t>(H5Tget_size(type));
  if (header.text_length < 1 || header.text_length > kMaxTextLength) {
    throw Error(fmt::format("its strings are over the limit of {}", count_text(kMaxTextLength, "byte")),
                "shorten them");
  }
  // The conversion clears whatever follows a terminator.
  if (!is_variable) hdf5_checked(H5Tset_strpad(*native, H5T_STR_NULLPAD));
  return native;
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

Hdf5Id describe_hdf5_dataset(hid_t dataset, ArrayHeader& header) {
  const Hdf5Id space(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = hdf5_checked(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr));
  header.shape.assign(sizes.begin(), sizes.begin() + rank);
  if (H5Sget_simple_extent_type(*space) == H5S_NULL) header.shape = {0};
  element_count(header.shape);

  const Hdf5Id type(H5Dget_type(dataset));
  switch (H5Tget_class(*type)) {
    case H5T_INTEGER: return describe_hdf5_integer(*type, header);
    case H5T_FLOAT: return describe_hdf5_float(*type, header);
    case H5T_ENUM: return describe_hdf5_enum(*type, header);
    case H5T_STRING: return describe_hdf5_string(*type, header);
    case H5T_COMPOUND:
      throw Error("it holds records or complex numbers",
                  "save each field, or the real and imaginary parts, as an array");
    default: break;
  }
  if (H5Tget_class(*type) != H5T_BITFIELD || H5Tget_size(*type) != 1) {
    throw Error("its values are neither single numbers nor strings", "save it as a plain array, padded to one shape");
  }
  header.dtype = DType::Bool;  // as PyTables stores it
  return Hdf5Id(H5Tcopy(*type));
}

}  // namespace convoy
