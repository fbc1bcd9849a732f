#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace convoy {

template <typename Value>
std::string raw(const std::vector<Value>& values) {
  return std::string(text_of(std::as_bytes(std::span(values))));
}

/// The content of a .npy file with any header.
inline std::string npy_with_header(const std::string& header, const std::string& values, char version = 1) {
  const std::string length = raw<size_t>({header.size()}).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + length + header + values;
}

/// `type` and `shape` are as NumPy writes them: "<f4", "(2, 3)".
inline std::string npy(const std::string& type, const std::string& shape, const std::string& values,
                       bool fortran_order = false) {
  return npy_with_header("{'descr': '" + type + "', 'fortran_order': " + (fortran_order ? "True" : "False") +
                             ", 'shape': " + shape + ", }\n",
                         values);
}

}  // namespace convoy
