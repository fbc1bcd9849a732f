#pragma once

#include <string>
#include <vector>
#include "ingest/targets/name_index.h"

namespace convoy {

/// Returns the final spelling of each name `seen` in a column. Names that differ only in case all get the
/// spelling with the highest count, and a note that names `column` says so. Names of one or two letters, such as a and
/// A, stay apart.
std::vector<std::string> unify_case(const NameIndex& seen, const std::string& column);

/// Warns of the first two `names` that differ only in case, spaces, underscores, hyphens or a final period.
void warn_of_similar_names(const std::vector<std::string>& names, const std::string& column);

/// Returns `names`, with each name that match_typed_names() finds in `known` spelled as it is there.
std::vector<std::string> spell_as_known(std::vector<std::string> names, const std::vector<std::string>& known);

}  // namespace convoy
