#include "ingest/image/list_features.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/image/telling_columns.h"
#include "ingest/readers.h"

namespace convoy {
namespace {

/// The names of the unused columns, without the telling ones that no option asks for.
std::vector<std::string> choose_list_features(Inputs& inputs, const TableFile& table, const ImageList& list,
                                              const ListColumns& columns) {
  const ShardOptions& options = list.options;
  const std::vector<size_t> numeric = table.columns_in(options.numeric, "--numeric");
  const std::vector<size_t> categorical = table.columns_in(options.categorical, "--categorical");
  std::vector<size_t> inferred = columns.unused;
  std::erase_if(inferred, [&](size_t column) {
    return std::ranges::count(numeric, column) + std::ranges::count(categorical, column) > 0;
  });
  std::vector<std::string> features = names_of_columns(table, columns.unused);
  for (const TellingColumn& telling : find_telling_columns(inputs, options, names_of_columns(table, inferred),
                                                           names_of_columns(table, columns.targets))) {
    warn(
        fmt::format("{}: the column {} is left out, since {}; --drop confirms that, and --categorical or --numeric "
                    "makes it a feature",
                    table.name(), in_quotes(telling.name), telling.reason));
    std::erase(features, telling.name);
  }
  return features;
}

/// The options with which the table reader reads `features` and nothing else.
ShardOptions options_for_features(const TableFile& table, const ImageList& list,
                                  const std::vector<std::string>& features) {
  ShardOptions options = list.options;
  const auto is_other = [&](const std::string& name) { return std::ranges::count(features, name) == 0; };
  for (auto [names, flag] : {std::pair(&options.numeric, "--numeric"), {&options.categorical, "--categorical"}}) {
    *names = names_of_columns(table, table.columns_in(*names, flag));
    std::erase_if(*names, is_other);
  }
  std::ranges::copy_if(table.columns(), std::back_inserter(options.read_elsewhere), is_other);
  options.label = options.weight = options.id = options.group = "";
  options.regress = options.labels = {};
  options.masks.clear();
  if (const InputForm* like = table_of_like(list.options)) {
    options.like = Schema{.inputs = {*like}};
    options.like->settings.missing = list.options.like.value().settings.missing;
    options.like->settings.decimal = list.options.like.value().settings.decimal;
  } else {
    options.drop = options.read_elsewhere;
  }
  return options;
}

std::vector<std::string> names_in_form(const InputForm& form) {
  std::vector<std::string> names;
  for (const Column& column : form.columns) names.push_back(column.name);
  return names;
}

}  // namespace

const InputForm* table_of_like(const ShardOptions& options) {
  const bool has_table =
      options.like && options.like->inputs.size() == 2 && options.like->inputs[1].kind == InputKind::Table;
  return has_table ? &options.like->inputs[1] : nullptr;
}

ListFeatures::ListFeatures(Inputs& inputs, const TableFile& table, const ImageList& list, const ListColumns& columns,
                           SampleSink& sink)
    : sink_(sink), skips_bad_(list.options.skip_bad) {
  for (size_t input = 0; input < inputs.size(); ++input) inputs.keep(input);
  const InputForm* like = table_of_like(list.options);
  const std::vector<std::string> features =
      like != nullptr ? names_in_form(*like) : choose_list_features(inputs, table, list, columns);
  if (features.empty()) return;
  const ShardOptions options = options_for_features(table, list, features);
  Inputs tables(options, inputs);
  const Schema schema = read_table_samples(tables, *this);
  if (schema.input().columns.empty()) return;
  form_ = schema.input();
  decimal_ = schema.settings.decimal;
  if (like != nullptr) return;
  note(
      fmt::format("{}: a model takes these columns too, as the input \"table\", so new images will need them: {}; "
                  "--drop leaves columns out",
                  table.name(), list_text(names_in_form(schema.input()))));
}

void ListFeatures::add(const Sample& sample, std::string_view /*group*/) {
  rows_.emplace_back(sample.inputs[0].begin(), sample.inputs[0].end());
}

void ListFeatures::reject(const Error& problem) {
  if (!skips_bad_) return sink_.reject(problem);
  problems_.emplace(std::ssize(rows_), problem);
  rows_.emplace_back();
}

void ListFeatures::apply(ListedImage& image) const {
  if (!form_ || image.problem) return;
  if (image.source >= std::ssize(rows_)) throw Error("a table changed while it was being read", "run this again");
  image.features = rows_[image.source];
  if (!problems_.contains(image.source)) return;
  image.problem = problems_.at(image.source);
  image.place.clear();
}

}  // namespace convoy
