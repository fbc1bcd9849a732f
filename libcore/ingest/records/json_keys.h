#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ingest/records/flattening.h"
#include "ingest/records/json_record.h"

namespace convoy {

/// The keys of all the records of a JSON file, as a tree whose leaves are the columns of a table.
class JsonKeys {
 public:
  /// The arguments hold the lists given to --drop and --labels.
  JsonKeys(std::vector<std::string> drop, std::vector<std::string> labels)
      : drop_(std::move(drop)), labels_(std::move(labels)) {}

  /// Adds the keys of one record. Past the limit on columns, throws an Error that names no file or line.
  void add(std::span<const JsonValue> record, int64_t line);

  /// Call once, after the last add(). Returns the names of the columns, in the order in which they first appeared.
  std::vector<std::string> number_columns();

  struct UnevenList {
    int64_t line;
    Error error;  ///< names no file or line
  };

  /// Finds the first wanted column that cannot be read because its lists differ in length.
  std::optional<UnevenList> find_uneven_list(std::span<const CellUse> uses) const;

  /// Sets the cells and numbers of `row` for the keys that the record has. If an object repeats a key, throws an Error
  /// that names no file or line. Thread-safe.
  void fill(std::span<const JsonValue> record, std::span<const CellUse> uses, SourceRow& row) const;

 private:
  struct Node {
    std::string name;  // the dotted path from the root
    std::string key;
    std::vector<Node> members;
    std::map<std::string, size_t, std::less<>> member_of_key;
    std::vector<Node> items;
    bool has_plain_values = false;
    bool is_dropped = false;
    bool holds_labels = false;
    bool is_joined = false;  // Its lists name a sample's labels, and become one cell.
    std::optional<UnevenList> uneven;
    std::optional<size_t> column;

    /// Whether the node becomes one column, whatever it holds.
    bool is_closed() const { return is_dropped || is_joined || uneven; }
    /// The index of a member, or `members.size()` if it is absent. Keys mostly keep their order, so `expected` is tried
    /// first.
    size_t find(std::string_view member_key, size_t expected) const;
  };

  void add_value(Node& node, const JsonValue* value, std::string_view outermost, int64_t line);
  Node make_child(const Node& parent, std::string_view key, std::string_view outermost);
  void number_node(Node& node, std::vector<std::string>& names);
  static void fill_value(const Node& node, const JsonValue* value, std::span<const CellUse> uses, SourceRow& row);

  std::vector<std::string> drop_;
  std::vector<std::string> labels_;
  Node root_;
  NameBudget budget_;
  std::map<size_t, UnevenList> uneven_columns_;
};

}  // namespace convoy
