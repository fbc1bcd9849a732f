#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

namespace convoy {

enum class ErrorKind : uint8_t {
  Failed,  ///< the command made sense, but a file or the machine let it down
  Usage,   ///< the command line is wrong
};

/// A failure that the user can act on. The message names the thing and the place; the hint is the cure.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {}, ErrorKind kind = ErrorKind::Failed)
      : std::runtime_error(message), hint_(std::move(hint)), kind_(kind) {}

  const std::string& hint() const { return hint_; }
  ErrorKind kind() const { return kind_; }

  /// The same error, with "`place`: " before its message.
  Error at(std::string_view place) const;

 private:
  std::string hint_;
  ErrorKind kind_;
};

Error usage_error(const std::string& message, std::string hint = {});

/// "cannot `action` `path`: " and the reason that `errno` gives.
Error system_error(std::string_view action, const std::filesystem::path& path);

/// For a file whose reader this build left out. `option` is CMake's for it, and `other_cure` needs no new build.
Error reader_left_out(std::string_view format, std::string_view option, std::string_view other_cure);

/// Any exception as an Error. Those that are not ours are described as running out of memory, or as bugs.
Error as_error(const std::exception_ptr& exception);

/// Guards against our own bugs, never against a user's mistake. Throws std::logic_error.
inline void ensure(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(std::string("expected that ") + invariant);
}

}  // namespace convoy
