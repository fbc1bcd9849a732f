#include "ingest/array/hdf5/pickled_atoms.h"

#include <map>

#include "base/error.h"
#include "base/io/encoding.h"
#include "ingest/array/python_literal.h"

namespace convoy {
namespace {

constexpr size_t kMaxPickledBytes = size_t{16} << 20;

Error unreadable_pickle() {
  return Error("its names are pickled in a form that convoy does not read", "give the columns plain strings as names");
}

std::string pickled_atom(char opcode, std::string_view argument) {
  if (opcode == 'L' && argument.ends_with('L')) argument.remove_suffix(1);
  if (opcode == 'S' && argument.size() >= 2) argument = argument.substr(1, argument.size() - 2);
  std::string text;
  thread_local TextDecoder latin1("ISO-8859-1");
  latin1.decode(argument, text);
  const std::optional<std::string> atom = unescape_python(text);
  if (!atom) throw unreadable_pickle();
  return *atom;
}

}  // namespace

std::vector<std::string> pickled_atoms(std::string_view pickle) {
  const auto take_line = [&] {
    const size_t end = pickle.find('\n');
    if (end == std::string_view::npos) throw unreadable_pickle();
    const std::string_view line = pickle.substr(0, end);
    pickle.remove_prefix(end + 1);
    return line;
  };
  std::vector<std::string> atoms;
  std::map<std::string_view, size_t> memo;  // a repeated string is pickled as a reference to its first use
  size_t bytes = 0;
  for (bool follows_atom = false; !pickle.starts_with('.');) {
    if (pickle.empty() || bytes > kMaxPickledBytes) throw unreadable_pickle();
    const char opcode = pickle[0];
    pickle.remove_prefix(1);
    const size_t before = atoms.size();
    if (std::string_view("VSILF").find(opcode) != std::string_view::npos) {
      atoms.push_back(pickled_atom(opcode, take_line()));
    } else if (opcode == 'p') {
      if (const std::string_view key = take_line(); follows_atom) memo[key] = before - 1;
    } else if (opcode == 'g') {
      if (const auto known = memo.find(take_line()); known != memo.end()) atoms.push_back(atoms[known->second]);
    } else if (opcode == 'c') {
      take_line();
      take_line();
    } else if (std::string_view("(ltdasNRb").find(opcode) == std::string_view::npos) {
      throw unreadable_pickle();
    }
    follows_atom = atoms.size() > before;
    if (follows_atom) bytes += sizeof(std::string) + atoms.back().size();
  }
  return atoms;
}

}  // namespace convoy
