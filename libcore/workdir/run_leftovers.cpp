#include "workdir/run_leftovers.h"

#include "base/io/output_file.h"
#include "workdir/run_files.h"

namespace convoy {

void remove_leftovers(const Path& run) {
  for (const auto& entry : std::filesystem::directory_iterator(run)) {
    const std::optional<std::string> target = target_of_leftover(entry.path().filename().string());
    if (target && is_run_file_name(*target)) std::filesystem::remove(entry.path());
  }
}

}  // namespace convoy
