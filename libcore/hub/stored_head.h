#pragma once

#include <optional>

#include "base/io/json.h"
#include "data/format/schema.h"

namespace convoy::hub {

/// What the last layer of a folder's classifier was trained to give.
struct StoredHead {
  int64_t outputs = 0;
  std::optional<TargetKind> kind;  ///< if config.json tells
  std::vector<std::string> names;  ///< empty if there are none but LABEL_0, LABEL_1 and so on

  /// The targets for data that has none. Outputs without names get numbers from 0.
  Targets targets() const;
};

/// Whether `config`, the text of a config.json, was saved from `task_class` or does not tell. Other classes have heads
/// of the same names and shapes, such as those that classify each token.
bool may_have_head_of(std::string_view config, const std::string& task_class);

/// Reads the names and the kind of a head's `outputs` from the text of a config.json.
StoredHead read_stored_head(std::string_view config, int64_t outputs);

/// The head's outputs, in their order and under the names that `data` has for them; or nothing if the head was trained
/// for something else. With `takes_subset`, the data may lack some of the classes or labels. A note says so wherever
/// the names alone do not decide. `folder` is for that note.
std::optional<Targets> match_stored_head(const StoredHead& head, const Schema& data, bool takes_subset,
                                         const std::string& folder);

/// Writes `targets` into a config.json, for transformers or for timm.
void write_targets(ParsedJson& config, const Targets& targets, bool is_timm);

}  // namespace convoy::hub
