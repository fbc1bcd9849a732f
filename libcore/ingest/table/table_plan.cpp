#include "ingest/table/table_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "ingest/targets/labels.h"

namespace convoy {
namespace {

bool follows_like_table(const ShardOptions& options) {
  return options.like && options.like->input().kind == InputKind::Table;
}

/// The columns that held the targets of `like`. Targets from --regress-file have numbers as names, but are not columns.
std::vector<std::string> like_target_columns(const Schema& like) {
  const std::vector<std::string> names = target_columns_of(like);
  const auto is_target = [&](const Column& column) { return std::ranges::count(names, column.name) > 0; };
  return std::ranges::any_of(like.input().columns, is_target) ? std::vector<std::string>() : names;
}

/// The names of a file's columns. One without a header may lack the targets of --like, those and its weight, or all but
/// its features.
std::vector<std::string> names_under_like(const TableFile& file, const ShardOptions& options) {
  if (file.has_header() || !follows_like_table(options)) return file.columns();
  const Schema& like = *options.like;
  std::vector<std::string> names;
  for (const Column& column : like.input().columns) names.push_back(column.name);
  if (names.size() == file.columns().size()) return names;

  std::vector<std::string> absent = like_target_columns(like);
  names.insert(names.end(), absent.begin(), absent.end());
  names.insert(names.end(), {like.settings.id_name, like.settings.weight_name});
  int64_t highest = 0;
  for (const std::string& name : names) highest = std::max(highest, parse_integer(name).value_or(0));
  if (highest > std::ssize(file.columns()) + std::ssize(absent) && !like.settings.weight_name.empty())
    absent.push_back(like.settings.weight_name);
  if (highest != std::ssize(file.columns()) + std::ssize(absent)) return file.columns();
  names.clear();
  for (int64_t number = 1; number <= highest; ++number) {
    if (std::ranges::count(absent, std::to_string(number)) == 0) names.push_back(std::to_string(number));
  }
  return names.size() == file.columns().size() ? names : file.columns();
}

Field field_like(const Column& column) {
  if (column.is_categorical()) return {column.name, FieldType::Category};
  if (column.time == TimeKind::None) return {.name = column.name, .type = FieldType::Number, .unit = column.spelling};
  Field field{column.name, column.time == TimeKind::Time ? FieldType::Time : FieldType::Date};
  field.dates.add(column.spelling);
  field.dates.has_zones = column.spelling.ends_with("%z");
  return field;
}

class TablePlanner {
 public:
  TablePlanner(const TableFile& file, const ShardOptions& options) : file_(file), options_(options) {
    plan_.columns = names_under_like(file, options);
    plan_.follows_like = follows_like_table(options);
    plan_.needs_doubles =
        options.like && (options.like->input().dtype == DType::F64 || options.like->target_dtype == DType::F64);
  }

  TablePlan plan() {
    for (const size_t column : file_.columns_in(options_.drop, "--drop")) claim(column, "--drop");
    for (const std::string& name : options_.text) {
      if (options_.like && options_.context && !file_.find_column(name)) {
        throw usage_error(fmt::format("{} is read as a table, and has no column {}", file_.name(), in_quotes(name)),
                          "name its column with --text, or pass --format text if it is plain text");
      }
      const size_t column = file_.column(name, "--text");
      claim(column, "--text");
      plan_.texts.push_back(plan_.columns[column]);
    }
    std::vector<Field> targets = plan_targets();
    plan_weight();
    if (!options_.id.empty()) {
      plan_.id = set_aside(file_.column(options_.id, "--id"), "--id");
    } else if (takes_roles_of_like() && !options_.like->settings.id_name.empty()) {
      if (const auto column = find_optional(options_.like->settings.id_name)) plan_.id = set_aside(*column, "--id");
    }
    if (!options_.group.empty()) plan_.group = set_aside(file_.column(options_.group, "--group"), "--group");
    for (const size_t column : file_.columns_in(options_.numeric, "--numeric")) force(column, "--numeric", "--regress");
    for (const size_t column : file_.columns_in(options_.categorical, "--categorical")) {
      if (!plan_.texts.empty() && role_of(column) != "--label")
        throw usage_error("with --text, --categorical can name only the label", "leave it out");
      force(column, "--categorical", "--label");
      if (role_of(column) == "--label") targets[0].is_inferred = false;
    }
    for (const std::string& format : options_.date_formats) {
      if (const std::optional<size_t> column = split_date_format(format).first)
        roles_.emplace(*column, "--date-format");
    }
    if (plan_.texts.empty()) plan_.follows_like ? add_like_features() : add_features();
    for (const std::string& format : options_.date_formats) add_date_format(format);
    plan_.fields.insert(plan_.fields.end(), targets.begin(), targets.end());
    std::vector<std::string> names;
    for (const Field& field : plan_.fields) names.push_back(field.name);
    plan_.field_of_column = match_column_names(plan_.columns, names);
    return plan_;
  }

 private:
  bool takes_roles_of_like() const { return plan_.follows_like || (options_.like && !plan_.texts.empty()); }

  /// A column that --like names, unless the file lacks it, or the user has dropped it or made it the text.
  std::optional<size_t> find_optional(const std::string& name) const {
    const int32_t place = match_column_names({name}, plan_.columns)[0];
    if (place < 0 || is_one_of(role_of(place), "--drop", "--text")) return std::nullopt;
    const auto is_it = [&](const Column& column) { return column.name == plan_.columns[place]; };
    return std::ranges::any_of(options_.like->input().columns, is_it) ? std::nullopt : std::optional<size_t>(place);
  }

  std::string_view role_of(size_t column) const { return roles_.contains(column) ? roles_.at(column) : ""; }

  void claim(size_t column, std::string_view option) {
    if (roles_.emplace(column, option).second) return;
    throw usage_error(fmt::format("the column {} is given to both {} and {}", in_quotes(plan_.columns[column]),
                                  role_of(column), option),
                      "give it one role");
  }

  /// Gives a column to --id or --group. The column may also be a target, or be dropped.
  std::string set_aside(size_t column, std::string_view option) {
    roles_.emplace(column, option);
    return plan_.columns[column];
  }

  void force(size_t column, std::string_view option, std::string_view implied_by) {
    if (role_of(column) != implied_by) claim(column, option);
  }

  std::vector<Field> plan_targets() {
    std::vector<size_t> columns = file_.named_targets(options_);
    std::vector<std::string> names;
    TargetKind kind = options_.label.empty() ? TargetKind::Numbers : TargetKind::Class;
    if (!options_.labels.empty()) {
      kind = TargetKind::Labels;
      columns = find_label_columns(file_, options_);
    } else if (takes_roles_of_like() && !options_.names_targets()) {
      kind = options_.like->targets.kind;
      names = like_target_columns(*options_.like);
      for (const std::string& name : names) {
        if (const auto column = find_optional(name)) columns.push_back(*column);
      }
      if (!columns.empty() && columns.size() < names.size()) throw file_.partial_targets_error(names);
    }
    std::vector<Field> targets;
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string& name = names.empty() ? plan_.columns[columns[i]] : names[i];
      plan_.target_kind = kind;
      if (kind == TargetKind::Labels) {
        claim(columns[i], "--labels");
        plan_.labels.push_back(name);
      } else {
        claim(columns[i], kind == TargetKind::Class ? "--label" : "--regress");
        targets.push_back({name, kind == TargetKind::Class ? FieldType::Label : FieldType::Target, true});
      }
    }
    return targets;
  }

  void plan_weight() {
    std::optional<size_t> column;
    if (!options_.weight.empty()) {
      column = file_.column(options_.weight, "--weight");
    } else if (options_.like && !options_.like->settings.weight_name.empty() && options_.weight_files.empty()) {
      column = find_optional(options_.like->settings.weight_name);
    }
    if (!column) return;
    claim(*column, "--weight");
    plan_.weight = plan_.columns[*column];
  }

  void add_features() {
    for (size_t column = 0; column < plan_.columns.size(); ++column) {
      const std::string& name = plan_.columns[column];
      const std::string_view role = role_of(column);
      if (role.empty())
        plan_.fields.push_back({name, FieldType::Unknown, true, column == 0 && file_.has_unnamed_index()});
      if (role == "--date-format") plan_.fields.push_back({name, FieldType::Date});
      if (role == "--numeric") plan_.fields.push_back({name, FieldType::Number});
      if (role == "--categorical") plan_.fields.push_back({name, FieldType::Category});
    }
  }

  void add_like_features() {
    std::map<std::string_view, std::string_view> roles;
    for (const auto& [column, role] : roles_) roles[plan_.columns[column]] = role;
    for (const Column& column : options_.like->input().columns) {
      plan_.fields.push_back(field_like(column));
      const auto role = roles.find(column.name);
      if (role == roles.end() || role->second == (column.is_categorical() ? "--categorical" : "--numeric")) continue;
      if (role->second == "--id" || role->second == "--group") continue;
      if (role->second == "--date-format" && column.time != TimeKind::None) continue;
      throw usage_error(
          fmt::format("{} names {}, but --like has it as a feature of {}", role->second, in_quotes(column.name),
                      column.is_categorical()         ? "categories"
                      : column.time == TimeKind::None ? "numbers"
                                                      : "dates"),
          "leave out one of the two options");
    }
  }

  /// A value of --date-format is FORMAT or COLUMN=FORMAT.
  std::pair<std::optional<size_t>, std::string> split_date_format(const std::string& format) const {
    const size_t first_field = format.find('%');
    if (first_field == std::string::npos) {
      throw usage_error(fmt::format("--date-format {} has no field such as %d", in_quotes(format)),
                        "write it as for strptime, as in %d/%m/%Y for 31/12/2024 or %m/%d/%Y for 12/31/2024");
    }
    const size_t equals = format.rfind('=', first_field);
    if (equals == std::string::npos) return {std::nullopt, format};
    return {file_.column(format.substr(0, equals), "--date-format"), format.substr(equals + 1)};
  }

  void add_date_format(const std::string& format) {
    const auto [column, pattern] = split_date_format(format);
    for (Field& field : plan_.fields) {
      if (!column || loose_column_name(field.name) == loose_column_name(plan_.columns[*column]))
        field.dates.add(pattern);
    }
  }

  const TableFile& file_;
  const ShardOptions& options_;
  TablePlan plan_;
  std::map<size_t, std::string_view> roles_;  // the option that has each column
};

Error absent_column_error(const std::string& name, const TableFile& file, bool follows_like) {
  const std::optional<std::string> closest = closest_word(name, file.columns());
  std::string hint = fmt::format("add it; the file has {}", list_text(file.columns()));
  if (closest) hint = fmt::format("if {} is that column, rename it", in_quotes(*closest));
  if (!file.has_header()) hint = "it seems to have no header: add one, or pass --header if it has one";
  return Error(fmt::format("{} lacks the column {}, which {} has", file.name(), in_quotes(name),
                           follows_like ? "--like or the first input" : "the first input"),
               hint);
}

}  // namespace

std::vector<int32_t> match_column_names(std::vector<std::string> wanted, std::vector<std::string> names) {
  std::vector<int32_t> places = match_names(wanted, names);
  for (std::string& name : wanted) name = loose_column_name(name);
  for (std::string& name : names) name = loose_column_name(name);
  const std::string taken(1, ' ');  // no loose name has a space
  for (const int32_t place : places) {
    if (place >= 0) names[place] = taken;
  }
  const std::vector<int32_t> loose = match_names(wanted, names);
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] >= 0 || loose[i] < 0 || names[loose[i]] == taken) continue;
    places[i] = loose[i];
    names[loose[i]] = taken;
  }
  return places;
}

TablePlan plan_table(const TableFile& first, const ShardOptions& options) {
  return TablePlanner(first, options).plan();
}

TableBinding bind_table(const TablePlan& plan, const TableFile& file, const ShardOptions& options) {
  const bool is_continuation = !file.has_header() && file.columns().size() == plan.columns.size();
  const std::vector<std::string> names = is_continuation ? plan.columns : names_under_like(file, options);
  const auto place_all = [&](const std::vector<std::string>& wanted) {
    const std::vector<int32_t> places = match_column_names(wanted, names);
    const auto absent = std::ranges::find(places, -1);
    if (absent != places.end()) throw absent_column_error(wanted[absent - places.begin()], file, plan.follows_like);
    return std::vector<size_t>(places.begin(), places.end());
  };
  std::vector<std::string> wanted;
  for (const Field& field : plan.fields) wanted.push_back(field.name);
  TableBinding binding{.fields = place_all(wanted)};
  binding.labels = place_all(plan.labels);
  binding.texts = place_all(plan.texts);
  if (!plan.weight.empty()) binding.weight = place_all({plan.weight})[0];
  if (!plan.id.empty()) binding.id = place_all({plan.id})[0];
  if (!plan.group.empty()) binding.group = place_all({plan.group})[0];
  binding.uses.assign(names.size(), CellUse::None);
  for (size_t i = 0; i < plan.fields.size(); ++i) {
    const FieldType type = plan.fields[i].type;
    const bool may_be_number = type == FieldType::Unknown || type == FieldType::Number || type == FieldType::Target;
    binding.uses[binding.fields[i]] = may_be_number ? CellUse::Value : CellUse::Text;
  }
  for (const size_t column : binding.labels) binding.uses[column] = CellUse::Text;
  if (binding.weight) binding.uses[*binding.weight] = CellUse::Value;
  for (const std::optional<size_t>& column : {binding.id, binding.group}) {
    if (column) binding.uses[*column] = CellUse::Text;
  }
  for (const size_t column : binding.texts) binding.uses[column] = CellUse::Verbatim;
  const std::vector<int32_t> known = match_column_names(names, plan.columns);
  for (size_t i = 0; i < names.size() && !plan.follows_like && plan.texts.empty(); ++i) {
    if (known[i] < 0) binding.extra.push_back(names[i]);
  }
  return binding;
}

}  // namespace convoy
