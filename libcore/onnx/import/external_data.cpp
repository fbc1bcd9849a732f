#include "onnx/import/external_data.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"

namespace convoy::onnx_import {
namespace {

Error leaves_folder(const std::string& location) {
  return Error(fmt::format("its file, {}, is not inside the model's folder", in_quotes(location)),
               "external data needs a relative path with no \"..\", and no link that leads elsewhere; copy the model "
               "and its data into one folder, as with `cp -L`");
}

int64_t byte_count(const std::map<std::string, std::string>& place, const std::string& key, int64_t otherwise) {
  const auto text = place.find(key);
  if (text == place.end()) return otherwise;
  const std::optional<int64_t> count = parse_integer(text->second);
  if (count && *count >= 0) return *count;
  throw Error(fmt::format("its {}, {}, is not a count of bytes", key, in_quotes(text->second)));
}

}  // namespace

File ExternalData::open(const std::string& location) {
  const Path relative = location;
  if (location.find('\0') != std::string::npos || relative.is_absolute() ||
      std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    throw leaves_folder(location);
  }
  const Path folder = std::filesystem::canonical(folder_);
  std::error_code failure;
  const Path path = std::filesystem::canonical(folder / relative, failure);
  if (failure) {
    throw Error(fmt::format("cannot open its file, {}: {}", in_quotes(location), failure.message()),
                "keep the files of a model's external data beside it, under their own names");
  }
  if (std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first != folder.end())
    throw leaves_folder(location);

  // Without O_NONBLOCK a named pipe would hang here.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (descriptor < 0) throw system_error("open", path);
  File file(descriptor, path.string());
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
    throw Error(fmt::format("{} is not a regular file", in_quotes(location)));
  if (seen_.emplace(status.st_dev, status.st_ino).second) budget_.allow_for_file(std::min(file.size(), kMaxElements));
  return file;
}

std::string ExternalData::read(const std::map<std::string, std::string>& place, int64_t bytes) {
  const auto location = place.find("location");
  if (location == place.end()) throw Error("it is in another file, and does not say which");
  const int64_t offset = byte_count(place, "offset", 0);
  const int64_t length = byte_count(place, "length", bytes);
  if (length != bytes)
    throw Error(fmt::format("its length is {}, but its shape needs {}", count_text(length, "byte"), count_text(bytes)));
  const File file = open(location->second);
  if (offset > file.size() - bytes) {
    throw Error(fmt::format("it needs {} from byte {} of {}, which has only {}", count_text(bytes, "byte"),
                            count_text(offset), in_quotes(location->second), count_text(file.size())),
                "copy or export the model and its data again");
  }
  budget_.spend(bytes);
  std::string content(bytes, '\0');
  file.read_at(offset, std::as_writable_bytes(std::span(content)));
  return content;
}

}  // namespace convoy::onnx_import
