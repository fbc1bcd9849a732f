#pragma once

#include <optional>
#include <string>

#include "comm/communicator.h"
#include "comm/link.h"

namespace convoy {

/// From a line rate such as 1gbit, or 100mbit:2ms with its latency. Nothing if `text` does not begin as one does.
/// Throws a usage Error.
std::optional<Link> parse_link_rate(const std::string& text);

/// From the text of `allreduce-bench --json`. Throws an Error that names the file.
Link parse_link_report(const std::string& text, const std::string& name);

/// Collective, and fails on all ranks together. From --link, or else by timing the one between these ranks.
Link find_link(const std::optional<std::string>& option, Communicator& ranks);

}  // namespace convoy
