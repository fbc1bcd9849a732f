#pragma once

#include <optional>
#include <string>

#include "comm/communicator.h"
#include "comm/link.h"

namespace convoy {

/// Parses a line rate such as 1gbit, or a rate and a latency such as 100mbit:2ms. Returns nothing if `text` does not
/// begin with a rate. Throws a usage Error if the rate or the latency is invalid.
std::optional<Link> parse_link_rate(const std::string& text);

/// Parses the output of `allreduce-bench --json`. Throws an Error that calls the file `name`.
Link parse_link_report(const std::string& text, const std::string& name);

/// Returns the link that --link describes, or else measures the link between `ranks`. Collective, and fails on all
/// ranks together.
Link find_link(const std::optional<std::string>& option, Communicator& ranks);

}  // namespace convoy
