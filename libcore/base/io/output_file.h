#pragma once

#include <optional>

#include "base/io/file.h"
#include "base/io/unfinished.h"

namespace convoy {

/// A file that appears whole or not at all: it is written beside its target, synced, and renamed by commit().
/// Until then the target is untouched, and destruction or a fatal signal removes what was written.
///
/// "-" (stdout), a named pipe and a device such as /dev/null are written directly.
class OutputFile {
 public:
  explicit OutputFile(const Path& target);

  void write(ByteView bytes) { file_.write(bytes); }

  /// Replaces bytes that have already been written. The target must not be a stream (see is_stream()).
  void overwrite(int64_t offset, ByteView bytes);

  /// Starts writing the data back to the disk without waiting, so that finish() has less to wait for.
  void start_sync();

  /// Syncs and closes the file. Finish every file of a set before committing any, so that a full disk commits none.
  void finish();

  void commit();

  /// Like commit(), but does not sync the folder. Call sync_folder() once after publishing several files there.
  void publish();

 private:
  File start();

  Path target_;
  std::optional<Unfinished> temporary_;
  File file_;
};

/// Makes the renames in a folder durable. Some file systems cannot sync a folder, and the renames stand all the same.
void sync_folder(const Path& folder);

/// The name of an output in messages: its path made printable, or "standard output" for "-".
std::string output_name(const Path& target);

/// Whether `target` is "-", a pipe or a device, which OutputFile writes directly and does not replace.
bool is_stream(const Path& target);

/// Throws if `target` cannot take a binary output, or exists and `force` is not set. Call before the work starts.
void check_output(const Path& target, bool force);

void write_whole_file(const Path& target, ByteView bytes);

/// If `name` is that of an OutputFile's temporary file, which SIGKILL can leave behind, returns the target's name.
std::optional<std::string> target_of_leftover(const std::string& name);

}  // namespace convoy
