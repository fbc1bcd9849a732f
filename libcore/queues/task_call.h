#pragma once

#include <optional>
#include <string>

#include "queues/tool_call.h"

// The call of train that the tasks of a sweep or of a run in parts have in common.

namespace convoy {

/// Builds the call of train for the tasks of a TaskQueue, without --resume. `owner` names the sweep or --parts in
/// messages. Throws a usage Error for an option that tasks cannot have.
ToolCall call_for_tasks(const Path& tools, const Words& command, const std::string& owner, const Path& folder = {});

/// The folder from which the tasks' relative paths start: `earlier` if it still exists, or else the current folder.
Path folder_for_tasks(const std::optional<Path>& earlier);

/// Throws a usage Error for a text that a plan's JSON cannot hold.
void require_utf8(const Words& texts);

/// Whether two lists of train's arguments ask for the same training, ignoring kIncidentalFlags, such as --threads.
bool is_same_training(const Path& tools, const Words& one, const Words& other);

}  // namespace convoy
