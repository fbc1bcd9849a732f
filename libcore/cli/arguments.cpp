#include "cli/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <array>

#include "base/error.h"
#include "base/os/module.h"
#include "base/text.h"
#include "base/version.h"

namespace convoy::cli {
namespace {

constexpr size_t kHelpColumn = 28;
constexpr size_t kHelpWidth = 100;

/// A flag that is answered in place of the tool's work.
struct Question {
  const char* names;
  const char* help;
};
constexpr std::array<Question, 3> kQuestions{{{"-h,--help", "Print this help"},
                                              {"--version", "Print the version"},
                                              {"--list-options", "Print the options in a form for programs"}}};

/// Shows an option's placeholder alone, without CLI11's marks for types and counts.
class PlainFormatter final : public CLI::Formatter {
 public:
  PlainFormatter() { column_width(kHelpColumn); }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_positional() || option->get_items_expected_max() == 0 ? "" : ' ' + option->get_type_name();
  }
};

/// Breaks the lines of `text` that are wider than kHelpWidth, at a space or after the `|` in a list of choices. A
/// broken line ends with `line_end`, and continues in the column of the descriptions. CLI11 wraps only from release 2.5
/// on.
std::string wrap(std::string text, std::string_view line_end = "") {
  for (size_t start = 0; start < text.size(); start = std::min(text.find('\n', start), text.size()) + 1) {
    if (std::min(text.find('\n', start), text.size()) - start <= kHelpWidth) continue;
    const size_t gap = text.find_last_of(line_end.empty() ? " |" : " ", start + kHelpWidth - line_end.size() - 1);
    if (gap == std::string::npos || gap <= start + kHelpColumn) continue;
    text.replace(gap, 1, fmt::format("{}\n{:{}}", text[gap] == '|' ? "|" : line_end, "", kHelpColumn));
  }
  return text;
}

std::string help_of(const Option& option) {
  if (option.is_required) return option.help + (option.is_positional() ? "" : " (required)");
  std::optional<std::string> fallback = option.to_toml();
  if (!fallback || option.arity == Option::Arity::Flag) return option.help;
  std::erase(*fallback, '"');
  return fmt::format("{} (default: {})", option.help, *fallback);
}

CLI::Option* declare(CLI::App& app, const Option& option) {
  const std::string help = help_of(option);
  if (option.arity == Option::Arity::Flag) return app.add_flag(option.names, help)->group(option.group);
  CLI::Option* declared = app.add_option(option.names, CLI::callback_t(), help);
  declared->type_name(option.value_text());
  declared->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (option.arity == Option::Arity::Several) declared->expected(1, -1)->allow_extra_args();
  // CLI11 then leaves it a value when an option that takes several comes first.
  return option.is_positional() ? declared->required() : declared->group(option.group);
}

/// See --list-options in convoy(1).
std::string option_list(const std::deque<Option>& options) {
  const auto or_dash = [](const std::string& field) { return field.empty() ? "-" : field; };
  std::string list;
  for (const Option& option : options) {
    if (option.is_positional()) continue;
    for (const std::string_view flag : split(option.names, ',')) {
      list += fmt::format("{}\t{}\t{}\t{}\n", flag, or_dash(option.value_text()),
                          or_dash(fmt::format("{}", fmt::join(option.choices, " "))), option.help);
    }
  }
  for (const auto& [names, help] : kQuestions) {
    for (const std::string_view flag : split(names, ',')) list += fmt::format("{}\t-\t-\t{}\n", flag, help);
  }
  return list;
}

Error unexpected_argument(const std::string& argument, const HelpText& help, const std::deque<Option>& options) {
  const std::string see_help = fmt::format("`convoy {} --help` lists the options", help.name);
  if (!argument.starts_with('-') || argument.size() == 1)
    return usage_error(fmt::format("unexpected argument {}", in_quotes(argument)), see_help);
  const std::string flag = argument.substr(0, argument.find('='));
  std::vector<std::string> flags;
  for (const Option& option : options) flags.push_back(option.flag());
  const std::optional<std::string> meant = closest_word(flag, flags);
  return usage_error(fmt::format("unknown option {}", printable(flag)),
                     meant ? fmt::format("did you mean {}?", *meant) : see_help);
}

// CLI11 would split a path such as "[a,b]" as a list, so it gets a last character that no real argument can have.
std::string disguise(const std::string& argument) { return argument.ends_with(']') ? argument + '\0' : argument; }

std::string undisguise(std::string argument) {
  std::erase(argument, '\0');
  return argument;
}

}  // namespace

Arguments split_arguments(const HelpText& help, const std::deque<Option>& options, int argc, const char* const* argv) {
  CLI::App app(help.summary + '\n', "convoy " + help.name);
  app.formatter(std::make_shared<PlainFormatter>());
  app.footer(fmt::format("Examples:\n{}\n\nMore in `convoy help convoy-{}`.", wrap(help.examples, " \\"), help.name));
  app.allow_extras();
  app.set_help_flag();
  std::vector<CLI::Option*> declared;
  for (const Option& option : options) declared.push_back(declare(app, option));
  std::vector<CLI::Option*> questions;
  for (const auto& [names, text] : kQuestions)
    questions.push_back(app.add_flag(names)->description(text)->group(options.back().group));

  std::vector<std::string> last_first;
  for (int i = argc - 1; i > 0; --i) last_first.push_back(disguise(argv[i]));
  std::optional<std::string> complaint;
  try {
    app.parse(last_first);
  } catch (const CLI::ParseError& error) {
    complaint = error.what();
  }
  if (questions[0]->count() > 0) return {wrap(app.help())};
  if (questions[1]->count() > 0) return {fmt::format("convoy {} {} ({})\n", help.name, version(), back_ends())};
  if (questions[2]->count() > 0) return {option_list(options)};
  // An unknown option is the likelier cause of any other complaint.
  for (const std::string& extra : app.remaining()) {
    if (extra != "--") throw unexpected_argument(undisguise(extra), help, options);
  }
  if (complaint) throw usage_error(*complaint, fmt::format("`convoy {} --help` has examples", help.name));

  Arguments arguments;
  for (size_t i = 0; i < options.size(); ++i) {
    for (const std::string& value : declared[i]->results()) {
      arguments.values[options[i].flag()].push_back(undisguise(value));
    }
  }
  return arguments;
}

}  // namespace convoy::cli
