#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/array/hdf5/hdf5_conventions.h"

namespace convoy {

void check_matlab_class(int64_t dataset) {
  const Hdf5Attributes attributes(dataset);
  const std::string kind = attributes.text("MATLAB_class");
  if (attributes.has("MATLAB_empty")) throw Error("it is empty", "name another array");
  if (kind.empty() || kind == "double" || kind == "single" || kind == "logical" || dtype_named(kind)) return;
  throw Error(fmt::format("it is of MATLAB's class {}, and convoy reads numeric and logical arrays", in_quotes(kind)),
              "save classes as double(categorical(y)), and a table with writetable");
}

void apply_matlab_conventions(int64_t dataset, BundledArray& array) {
  const std::string kind = Hdf5Attributes(dataset).text("MATLAB_class");
  ArrayHeader& header = array.header;
  if (kind.empty() || !header.is_number()) return;
  if (kind == "logical" && header.dtype == DType::U8) header.dtype = DType::Bool;
  if (header.shape.size() == 2 && std::ranges::count(header.shape, 1) > 0) header.shape = {element_count(header.shape)};
  if (header.shape.size() < 2) return;

  ArrayHeader along_first = header;
  std::ranges::reverse(along_first.shape);
  along_first.fortran_order = true;
  ArrayHeader along_last = header;
  // Images are height x width x channels x samples, and so are stored as [samples, channels, width, height].
  const bool has_images = header.shape.size() > 2;
  if (has_images) std::swap(along_last.shape.back(), along_last.shape[header.shape.size() - 2]);
  header = has_images ? along_last : along_first;
  array.turned = has_images ? along_first : along_last;
}

}  // namespace convoy
