#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/names.h"

namespace convoy::cli {

/// How the values of one type are typed on a command line, and written in a config file.
template <typename Value>
struct Syntax {
  std::string placeholder;  ///< in the help: "N", "FILE", "sgd|adam"
  /// Throws a usage Error whose message follows the option and the text: "is not a whole number".
  std::function<Value(const std::string&)> parse;
  std::function<std::string(const Value&)> to_toml;
  std::vector<std::string> choices;  ///< words for shell completion
};

template <typename Value>
Syntax<Value> shown_as(const char* placeholder, Syntax<Value> syntax) {
  syntax.placeholder = placeholder;
  return syntax;
}

/// Adds words for shell completion to a syntax that accepts other values too.
template <typename Value>
Syntax<Value> offering(const std::vector<std::string>& choices, Syntax<Value> syntax) {
  syntax.choices = choices;
  return syntax;
}

Syntax<int64_t> whole_number(int64_t least, int64_t most = std::numeric_limits<int64_t>::max());
Syntax<int> small_number(int least, int most);
Syntax<uint64_t> seed();
Syntax<double> non_negative_number();

/// A number of bytes, with an optional K, M or G for powers of 1024.
Syntax<int64_t> byte_count(int64_t least);

Syntax<std::string> text(std::string placeholder);

/// A config file gets the absolute path, so that it works from any folder.
Syntax<Path> path(std::string placeholder);

/// One of `names`, with any settings after a colon, or else a path.
Syntax<std::string> name_or_path(std::string placeholder, const std::vector<std::string>& names);

/// The index of one of `words`.
Syntax<size_t> word_index(std::vector<std::string> words);

template <typename Enum, size_t Count>
Syntax<Enum> choice(const EnumNames<Enum, Count>& names) {
  const Syntax<size_t> index = word_index(names.all());
  return {index.placeholder, [index](const std::string& word) { return static_cast<Enum>(index.parse(word)); },
          [index](Enum value) { return index.to_toml(static_cast<size_t>(value)); }, index.choices};
}

/// What an option does to the result of a training run, and so whether --resume may change it. The default is Result,
/// so that forgetting to declare an effect is safe.
enum class Effect : uint8_t {
  Result,    ///< changes the result, so --resume refuses a new value
  Steering,  ///< changes the result, but --resume takes a new value and logs it
  Rounding,  ///< changes only the rounding, so it counts only in a reproducible run
  Indirect,  ///< counts through what it produces, such as the starting weights or the run's length
  None,      ///< may change freely
};

struct OptionValue {
  std::string flag;
  Effect effect;
  std::string value;  ///< in a config file's syntax, or empty if the option has its default
};

/// One option of a tool, bound to a variable.
struct Option {
  enum class Arity : uint8_t {
    Flag,      ///< takes no value; `assign` gets "true" or "false"
    One,       ///< the last one given counts
    Repeated,  ///< one value each time that it is given
    Several,   ///< any number of values after it
  };

  std::string names;  ///< "-o,--output", or a word in capitals for an argument that has no flag
  std::string placeholder;
  std::vector<std::string> choices;
  std::string help;
  Arity arity = Arity::One;
  std::function<void(const std::string&)> assign;
  std::function<std::optional<std::string>()> to_toml;  ///< the variable's present value, if it has one

  Effect effect = Effect::Result;
  std::optional<std::string> default_toml;
  bool is_required = false;
  bool is_recorded = true;
  std::string rival;
  std::string group;

  /// The option's value in the help, such as "DATASET...". Empty for a flag.
  std::string value_text() const { return placeholder + (arity == Arity::Several ? "..." : ""); }

  bool is_positional() const { return !names.starts_with('-'); }

  /// The long name, such as "--output".
  std::string flag() const { return names.substr(names.rfind(',') + 1); }

  /// The option's name in a config file, where underscores count as dashes.
  std::string key() const {
    std::string key = flag().substr(2);
    std::ranges::replace(key, '_', '-');
    return key;
  }

  Option& required() { return set(is_required, true); }
  Option& several() { return set(arity, Arity::Several); }

  /// Leaves the option out of the config file that repeats a run. For an option that does not affect the result.
  Option& unrecorded() { return set(is_recorded, false).affects(Effect::None); }
  Option& affects(Effect what) { return set(effect, what); }

  /// Forbids giving this option together with `flag`. Either one on the command line overrides the other in a config
  /// file. Declare it on both options.
  Option& excludes(std::string flag) { return set(rival, std::move(flag)); }

 private:
  template <typename Field>
  Option& set(Field& field, Field value) {
    field = std::move(value);
    return *this;
  }
};

}  // namespace convoy::cli
