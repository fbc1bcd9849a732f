#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

// Everything that a tool writes to stderr. Thread-safe.

namespace convoy {

enum class Verbosity : uint8_t {
  Silent,  ///< ranks other than 0, and programs that only use the library
  Quiet,   ///< warnings and errors
  Normal,
};

void configure_console(std::string tool, Verbosity verbosity);

/// Prints a line about what the tool is doing, or about a choice that it made for the user.
void note(std::string_view message);
void warn(std::string_view message);

/// Prints at any verbosity.
void print_error(const Error& error);

/// Whether a person is watching stderr, so that a line can be redrawn in place.
bool console_is_live();

/// Redraws the status line at the bottom of a live console. An empty `line` erases it.
void show_status(std::string_view line);

}  // namespace convoy
