#include "base/error.h"

#include <fmt/format.h>

#include <cerrno>
#include <new>
#include <system_error>

namespace convoy {

Error Error::at(std::string_view place) const { return Error(fmt::format("{}: {}", place, what()), hint_, kind_); }

Error usage_error(const std::string& message, std::string hint) {
  return Error(message, std::move(hint), ErrorKind::Usage);
}

Error system_error(std::string_view action, const std::filesystem::path& path) {
  const int code = errno;
  std::string hint;
  if (code == ENOENT) hint = "check the path; a relative one starts from the folder where the job runs";
  if (code == ENOSPC || code == EDQUOT) hint = "free some space, or write somewhere else";
  if (code == EMFILE) hint = "raise `ulimit -n`, or use fewer files or --shards";
  if (code == EACCES || code == EROFS) hint = "check the permissions of the file and of its folder";
  return Error(fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(code)), hint);
}

Error reader_left_out(std::string_view format, std::string_view option, std::string_view other_cure) {
  return Error(fmt::format("this convoy was built without its {} reader", format),
               fmt::format("{}, or build convoy again with -D{}=ON", other_cure, option));
}

Error as_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error("out of memory", "ask for more memory, or use a smaller model or --micro-batch");
  } catch (const std::filesystem::filesystem_error& error) {
    return Error(fmt::format("cannot use {}: {}", error.path1().string(), error.code().message()));
  } catch (const std::system_error& error) {
    return Error(error.what(), "check the limits that `ulimit -a` prints");
  } catch (const std::exception& error) {
    return Error(fmt::format("internal error: {}", error.what()), "this is a bug in convoy; please report it");
  }
}

}  // namespace convoy
