#include "queues/resources.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/duration.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/text.h"

namespace convoy {
namespace {

void check_site_name(const char* option, const std::string& name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_.-+@,:/*").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(name, is_allowed) && !name.starts_with('-')) return;
  throw usage_error(fmt::format("{} {} is not a name", option, in_quotes(name)),
                    "a name has letters, digits and _.-+@,:/* and starts with no dash; --directive takes any other");
}

void check_directive(const std::string& text) {
  const std::string given = fmt::format("--directive {}", in_quotes(text));
  // PBS joins the next line to one that ends with a backslash.
  if (printable(text) != text || text.find_first_of("\n\r") != std::string::npos || trim(text).ends_with('\\'))
    throw usage_error(given + " is not one line of text", "give --directive once for each line");
  if (!trim(text).starts_with('-')) {
    throw usage_error(given + " does not start with an option",
                      "give what follows #SBATCH, #PBS or #$, as in --directive='-m ae'");
  }
}

}  // namespace

int64_t Resources::memory_mebibytes() const { return ceil_div(memory.value(), 1 << 20); }

std::string Resources::walltime_text() const {
  return fmt::format("{:02}:{:02}:{:02}", walltime / 3600, walltime / 60 % 60, walltime % 60);
}

int64_t parse_walltime(const std::string& text) {
  constexpr double kShortest = 3;
  constexpr double kLongest = 365 * 24 * 3600;
  const double seconds = parse_duration(text, "--walltime");
  if (seconds >= kShortest && seconds <= kLongest) return static_cast<int64_t>(seconds);
  throw usage_error(fmt::format("--walltime {} is too {}", in_quotes(text), seconds < kShortest ? "short" : "long"),
                    "give from 3s to 8760h, which is a year");
}

void check_resources(const Resources& resources) {
  check_site_name("--queue", resources.queue);
  check_site_name("--account", resources.account);
  check_site_name("--pe", resources.parallel_environment);
  for (const std::string& text : resources.directives) check_directive(text);
}

}  // namespace convoy
