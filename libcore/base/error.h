#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

namespace convoy {

enum class ErrorKind : uint8_t {
  Failed,  ///< the command line is valid, but a file or the machine failed
  Usage,   ///< the command line is wrong
};

/// A failure that the user can act on. The message says what failed and where; the hint says how to fix it.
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

/// An Error that reads "cannot `action` `path`: REASON", with the reason taken from `errno`.
Error system_error(std::string_view action, const std::filesystem::path& path);

/// The Error for a file format that this build cannot read. `option` is the CMake option that adds the reader, and
/// `other_cure` is a fix that needs no new build.
Error reader_left_out(std::string_view format, std::string_view option, std::string_view other_cure);

/// Converts an exception to an Error with a hint. An exception of no expected type is reported as a bug in convoy.
Error as_error(const std::exception_ptr& exception);

/// Guards against our own bugs, never against a user's mistake. Throws std::logic_error.
inline void ensure(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(std::string("expected that ") + invariant);
}

}  // namespace convoy
