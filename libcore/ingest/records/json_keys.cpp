#include "ingest/records/json_keys.h"

namespace convoy {

namespace {

/// Whether `list` may be a 0 or 1 for each label, as were `earlier` values in the lists before it.
bool may_be_flags(const JsonValue* list, size_t earlier) {
  const auto is_flag = [](const JsonValue& item) {
    return is_one_of(item.number, 0.0, 1.0) || is_one_of(item.text, "True", "False");
  };
  return list->children > 1 && is_one_of(earlier, 0U, list->children) &&
         std::all_of(list + 1, list + list->extent, is_flag);
}

void join_labels(const JsonValue* list, const std::string& name, std::string& joined) {
  joined.clear();
  for (const JsonValue& item : std::span(list + 1, list->extent - 1)) {
    if (item.kind != JsonValue::Kind::Plain || item.text.find(kLabelSeparator) != std::string_view::npos) {
      throw Error(fmt::format("the list in {} has an item that is not one label", in_quotes(name)),
                  "write each label as a number, or as a string without a semicolon");
    }
    joined.append(item.text).push_back(kLabelSeparator);
  }
}

}  // namespace

size_t JsonKeys::Node::find(std::string_view member_key, size_t expected) const {
  if (expected < members.size() && members[expected].key == member_key) return expected;
  const auto found = member_of_key.find(member_key);
  return found == member_of_key.end() ? members.size() : found->second;
}

void JsonKeys::add(std::span<const JsonValue> record, int64_t line) { add_value(root_, record.data(), {}, line); }

void JsonKeys::add_value(Node& node, const JsonValue* value, std::string_view outermost, int64_t line) {
  node.has_plain_values |= value->kind == JsonValue::Kind::Plain;
  const bool is_array = value->kind == JsonValue::Kind::Array;
  if (is_array && node.holds_labels) node.is_joined |= !may_be_flags(value, node.items.size());
  if (node.is_closed() || value->children == 0) return;
  if (is_array && !node.items.empty() && node.items.size() != value->children) {
    node.uneven = {line, uneven_list_error(node.name, value->children, std::ssize(node.items))};
    return;
  }
  std::vector<Node>& children = is_array ? node.items : node.members;
  const JsonValue* child = value + 1;
  for (size_t i = 0, index = 0; i < value->children; ++i, ++index, child += child->extent) {
    if (&node == &root_) outermost = child->key;
    if (!is_array) index = node.find(child->key, index);
    if (index == children.size()) {
      children.push_back(make_child(node, is_array ? std::to_string(i) : child->key, outermost));
      if (!is_array) node.member_of_key.emplace(child->key, index);
    }
    add_value(children[index], child, outermost, line);
  }
}

JsonKeys::Node JsonKeys::make_child(const Node& parent, std::string_view key, std::string_view outermost) {
  Node child{.name = &parent == &root_ ? std::string(key) : fmt::format("{}.{}", parent.name, key),
             .key = std::string(key)};
  budget_.spend(child.name, outermost);
  child.is_dropped = is_in_drop_lists(child.name, drop_);
  child.holds_labels = labels_.size() == 1 && labels_[0] == child.name;
  return child;
}

std::vector<std::string> JsonKeys::number_columns() {
  std::vector<std::string> names;
  for (Node& member : root_.members) number_node(member, names);
  return names;
}

void JsonKeys::number_node(Node& node, std::vector<std::string>& names) {
  if (node.is_closed() || node.has_plain_values || (node.members.empty() && node.items.empty())) {
    node.column = names.size();
    names.push_back(node.name);
    if (node.uneven) uneven_columns_.emplace(*node.column, *node.uneven);
  }
  if (node.is_closed()) return;
  for (Node& member : node.members) number_node(member, names);
  for (Node& item : node.items) number_node(item, names);
}

std::optional<JsonKeys::UnevenList> JsonKeys::find_uneven_list(std::span<const CellUse> uses) const {
  for (const auto& [column, uneven] : uneven_columns_) {
    if (uses[column] != CellUse::None) return uneven;
  }
  return std::nullopt;
}

void JsonKeys::fill(std::span<const JsonValue> record, std::span<const CellUse> uses, SourceRow& row) const {
  fill_value(root_, record.data(), uses, row);
}

void JsonKeys::fill_value(const Node& node, const JsonValue* value, std::span<const CellUse> uses, SourceRow& row) {
  const auto changed = [] { return Error("the file changed while it was being read", "run this again"); };
  if (node.is_joined && value->kind == JsonValue::Kind::Array) {
    join_labels(value, node.name, row.joined);
    row.cells[node.column.value()] = row.joined;
    return;
  }
  if (node.is_closed() && !(node.is_joined && value->kind == JsonValue::Kind::Plain)) return;
  if (value->kind == JsonValue::Kind::Plain) {
    if (!node.column) throw changed();
    if (!row.cells[*node.column].empty())
      throw Error(fmt::format("it has the key {} twice", in_quotes(node.name)), "rename or remove one of them");
    row.cells[*node.column] = uses[*node.column] == CellUse::Verbatim ? value->text : trim(value->text);
    row.numbers[*node.column] = value->number;
  }
  const bool is_array = value->kind == JsonValue::Kind::Array;
  const std::vector<Node>& children = is_array ? node.items : node.members;
  const JsonValue* child = value + 1;
  for (size_t i = 0, index = 0; i < value->children; ++i, ++index, child += child->extent) {
    if (!is_array) index = node.find(child->key, index);
    if (index == children.size()) throw changed();
    fill_value(children[index], child, uses, row);
  }
}

}  // namespace convoy
