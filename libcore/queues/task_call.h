#pragma once

#include <optional>
#include <string>

#include "queues/tool_call.h"

// The call of train that the tasks of a sweep or of a run in parts have in common.

namespace convoy {

/// train's call for the tasks of a campaign, without -o and --resume. `owner` names what sets up the campaign, in
/// messages. Throws a usage Error for an option that the tasks cannot have.
ToolCall call_for_tasks(const Path& tools, const Words& command, const std::string& owner, const Path& folder = {});

/// Where the tasks' relative paths start: where they did before, unless that folder is gone.
Path folder_for_tasks(const std::optional<Path>& earlier);

/// Throws a usage Error for a text that a plan's JSON cannot hold.
void require_utf8(const Words& texts);

/// Whether two lists of train's arguments ask for the same training, if perhaps with other threads or times.
bool is_same_training(const Path& tools, const Words& one, const Words& other);

}  // namespace convoy
