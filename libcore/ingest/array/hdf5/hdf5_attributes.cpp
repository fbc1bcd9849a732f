#include "ingest/array/hdf5/hdf5_attributes.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <memory>

#include "base/text.h"

namespace convoy {
namespace {

constexpr size_t kMaxHdf5AttributeBytes = size_t{16} << 20;
constexpr int64_t kMaxHdf5AttributeNumbers = 64;

int64_t hdf5_attribute_size(hid_t attribute) {
  return hdf5_checked(H5Sget_simple_extent_npoints(*Hdf5Id(H5Aget_space(attribute))));
}

}  // namespace

bool Hdf5Attributes::has(const std::string& name) const { return hdf5_checked(H5Aexists(object_, name.c_str())) > 0; }

Hdf5Id Hdf5Attributes::open(const std::string& name) const {
  return Hdf5Id(H5Aopen(object_, name.c_str(), H5P_DEFAULT));
}

std::string Hdf5Attributes::text(const std::string& name) const {
  if (!has(name)) return "";
  const Hdf5Id attribute = open(name);
  const Hdf5Id type(H5Aget_type(*attribute));
  if (H5Tget_class(*type) != H5T_STRING || hdf5_attribute_size(*attribute) != 1) return "";
  if (H5Tis_variable_str(*type) > 0) {
    char* characters = nullptr;
    hdf5_checked(H5Aread(*attribute, *type, &characters));
    const std::unique_ptr<char, herr_t (*)(void*)> owner(characters, H5free_memory);
    return characters != nullptr ? characters : "";
  }
  if (H5Tget_size(*type) > kMaxHdf5AttributeBytes)
    throw Error(fmt::format("its attribute {} is over the limit of 16 MiB", name), "shorten it");
  std::string stored(H5Tget_size(*type), '\0');
  hdf5_checked(H5Aread(*attribute, *type, stored.data()));
  return std::string(trim(std::string_view(stored).substr(0, stored.find('\0'))));
}

std::vector<double> Hdf5Attributes::numbers(const std::string& name) const {
  if (!has(name)) return {};
  if (const std::optional<double> spelled = parse_number(text(name))) return {*spelled};
  const Hdf5Id attribute = open(name);
  const H5T_class_t kind = H5Tget_class(*Hdf5Id(H5Aget_type(*attribute)));
  const int64_t count = hdf5_attribute_size(*attribute);
  if ((kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM) || count > kMaxHdf5AttributeNumbers)
    throw Error(fmt::format("its attribute {} is not a number", name), "correct the attribute, or delete it");
  std::vector<double> values(count);
  if (count > 0) hdf5_checked(H5Aread(*attribute, H5T_NATIVE_DOUBLE, values.data()));
  return values;
}

bool Hdf5Attributes::has_floats(const std::string& name) const {
  return has(name) && H5Tget_class(*Hdf5Id(H5Aget_type(*open(name)))) == H5T_FLOAT;
}

}  // namespace convoy
