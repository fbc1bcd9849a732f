#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/text.h"
#include "base/unicode.h"
#include "ingest/array/hdf5/hdf5_conventions.h"

namespace convoy {
namespace {

/// The value that netCDF gives unwritten elements of a variable with no _FillValue. One-byte types have none.
std::optional<double> netcdf_default_fill(hid_t dataset, DType dtype) {
  static const std::map<DType, double> kFills{
      {DType::I16, -32'767}, {DType::U16, 65'535}, {DType::I32, -0x1p31 + 1}, {DType::U32, 0x1p32 - 1},
      {DType::I64, -0x1p63}, {DType::U64, 0x1p64}, {DType::F32, 0x1.ep122},   {DType::F64, 0x1.ep122}};
  const auto usual = kFills.find(dtype);
  const Hdf5Id creation(H5Dget_create_plist(dataset));
  double fill = 0;
  if (usual == kFills.end() || H5Pget_fill_value(*creation, H5T_NATIVE_DOUBLE, &fill) < 0 || fill != usual->second)
    return std::nullopt;
  return fill;
}

double netcdf_factor(const Hdf5Attributes& attributes, const std::string& name, double otherwise) {
  const std::vector<double> values = attributes.numbers(name);
  if (values.empty()) return otherwise;
  if (values.size() == 1 && std::isfinite(values[0])) return values[0];
  throw Error(fmt::format("its attribute {} is not one finite number", name), "correct the attribute, or delete it");
}

/// Converts attributes to the array's stored type. CF asks for the same type, but files often have another.
class StoredUnits {
 public:
  StoredUnits(const Hdf5Attributes& attributes, DType dtype, bool is_made_unsigned)
      : attributes_(attributes), dtype_(dtype), is_made_unsigned_(is_made_unsigned) {}

  double of(double value) const {
    if (is_made_unsigned_ && value < 0) return value + std::ldexp(1.0, static_cast<int>(8 * size_of(dtype_)));
    if (!is_floating(dtype_)) return value;
    std::array<std::byte, sizeof(double)> rounded{};
    encode_values(std::span<const double>(&value, 1), dtype_, rounded.data());
    decode_values(dtype_, rounded.data(), std::span(&value, 1));
    return value;
  }

  /// Floats beside packed integers are limits on the unpacked values.
  void take_range(ValueCoding& coding) const {
    for (const std::string name : {"valid_min", "valid_max", "valid_range"}) {
      const std::vector<double> values = attributes_.numbers(name);
      if (values.empty()) continue;
      if (values.size() != (name == "valid_range" ? 2 : 1))
        throw Error(fmt::format("its attribute {} has {}", name, count_text(std::ssize(values), "value")),
                    "correct the attribute, or delete it");
      const bool is_unpacked = coding.is_packed() && !is_floating(dtype_) && attributes_.has_floats(name);
      for (size_t i = 0; i < values.size(); ++i) {
        const bool is_upper = (i == 1 || name == "valid_max") != (is_unpacked && coding.scale < 0);
        (is_upper ? coding.most : coding.least) =
            is_unpacked ? std::round((values[i] - coding.offset) / coding.scale) : of(values[i]);
      }
    }
  }

 private:
  const Hdf5Attributes& attributes_;
  DType dtype_;
  bool is_made_unsigned_;
};

void take_value_coding(hid_t dataset, const Hdf5Attributes& attributes, ElementType& type) {
  const std::optional<double> default_fill = netcdf_default_fill(dataset, type.dtype);
  const std::optional<DType> unsigned_type = dtype_named(fmt::format("u{}", dtype_name(type.dtype)));
  const bool is_made_unsigned = unsigned_type && fold_case(attributes.text("_Unsigned")) == "true";
  if (is_made_unsigned) type.dtype = *unsigned_type;
  const StoredUnits stored(attributes, type.dtype, is_made_unsigned);

  ValueCoding coding{.missing = attributes.numbers("_FillValue"),
                     .scale = netcdf_factor(attributes, "scale_factor", 1),
                     .offset = netcdf_factor(attributes, "add_offset", 0)};
  if (coding.missing.empty() && default_fill && !is_made_unsigned) coding.missing.push_back(*default_fill);
  std::ranges::copy(attributes.numbers("missing_value"), std::back_inserter(coding.missing));
  for (double& value : coding.missing) value = stored.of(value);
  stored.take_range(coding);
  if (coding.is_packed() || !coding.missing.empty() || std::isfinite(coding.least) || std::isfinite(coding.most))
    type.coding = coding;
}

}  // namespace

void apply_netcdf_conventions(hid_t dataset, BundledArray& array) {
  const Hdf5Attributes attributes(dataset);
  ArrayHeader& header = array.header;
  if (attributes.text("CLASS") == "DIMENSION_SCALE") {
    array.purpose = ArrayPurpose::Coordinate;
    if (attributes.text("NAME").starts_with("This is a netCDF dimension but not a netCDF variable")) {
      array.purpose = ArrayPurpose::Internal;
      throw Error("it is a netCDF dimension, which has no values", "name a variable");
    }
  }
  if (header.text_length == 1 && header.shape.size() > 1 && header.shape.back() > 0 &&
      header.shape.back() <= kMaxTextLength && attributes.has("DIMENSION_LIST")) {
    header.text_length = header.shape.back();
    header.shape.pop_back();
  }
  if (header.is_number() && !header.coding && header.dtype != DType::Bool)
    take_value_coding(dataset, attributes, header);
}

std::vector<std::string> netcdf_coordinates(hid_t dataset, const std::string& path) {
  const Hdf5Attributes attributes(dataset);
  const std::string group = path.substr(0, path.rfind('/') + 1);
  const std::string names = attributes.text("coordinates") + ' ' + attributes.text("bounds");
  std::vector<std::string> paths;
  for (const std::string_view name : split(names, ' ')) {
    if (!name.empty()) paths.push_back(name[0] == '/' ? std::string(name.substr(1)) : group + std::string(name));
  }
  return paths;
}

}  // namespace convoy
