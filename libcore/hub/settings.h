#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/json.h"

namespace convoy::hub {

/// A JSON object of settings that remembers which keys were asked for, so that the others can be refused. A key that is
/// absent or null gives `usual`, and a value of the wrong type or out of range throws an Error that names the key.
class Settings {
 public:
  static constexpr int64_t kMostSize = int64_t{1} << 24;

  /// Throws Error unless `text` is a JSON object.
  explicit Settings(std::string_view text);

  /// Null if the key is absent or null.
  const ParsedJson* find(const std::string& key);

  int64_t whole(const std::string& key, int64_t usual, int64_t least = 1, int64_t most = kMostSize);
  double positive(const std::string& key, double usual);
  double rate(const std::string& key, double usual);  ///< at least 0, and below 1
  bool flag(const std::string& key, bool usual);
  std::string word(const std::string& key, const std::string& usual);

  /// A list of `count` values, or of any number if that is 0. A single value stands for `count` equal ones.
  std::vector<int64_t> sizes(const std::string& key, size_t count, const std::vector<int64_t>& usual);
  std::vector<double> numbers(const std::string& key, size_t count, const std::vector<double>& usual);

  /// The object under `key`, which is empty if there is none. Call its refuse_rest() too.
  Settings group(const std::string& key);

  /// Refuses the key unless it is absent, or has the value that `json` spells.
  void require(const std::string& key, std::string_view json);

  /// Accepts keys that change nothing that convoy computes. Spaces separate them.
  void ignore(std::string_view keys);

  /// Throws Error for a key that nothing has asked for, unless it is null or begins with an underscore.
  void refuse_rest() const;

  /// The Error for a valid value that convoy does not implement. `offered` lists those that it does.
  Error unsupported(const std::string& key, std::string_view offered) const;

  /// The Error for a value that is not `expected`.
  Error invalid(const std::string& key, std::string_view expected) const;

 private:
  Settings(const ParsedJson& object, std::string prefix);
  std::string describe(const std::string& key) const;

  std::shared_ptr<const ParsedJson> object_;
  std::string prefix_;
  std::set<std::string> known_;
};

}  // namespace convoy::hub
