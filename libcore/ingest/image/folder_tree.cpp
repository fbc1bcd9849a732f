#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "ingest/image/file_tree.h"

namespace convoy {
namespace {

constexpr size_t kDeepestFolder = 32;

class FolderEntry final : public FileTree::Entry {
 public:
  FolderEntry(std::string path, Path file) : path_(std::move(path)), file_(std::move(file)) {}

  const std::string& path() const override { return path_; }
  Path file() const override { return file_; }

  Bytes read(int64_t most) override {
    if (!std::filesystem::is_regular_file(file_)) return {};
    const File opened = File::open(file_);
    return opened.read_at(0, std::min(most, opened.size()));
  }

 private:
  std::string path_;
  Path file_;
};

class FolderTree final : public FileTree {
 public:
  explicit FolderTree(Path top) : top_(std::move(top)) {}

  int64_t visit(FunctionRef<void(Entry&)> visitor) override {
    std::vector<Path> above;
    return visit_folder(top_, "", above, visitor);
  }

 private:
  static int64_t visit_folder(const Path& folder, const std::string& prefix, std::vector<Path>& above,
                              FunctionRef<void(Entry&)> visitor) {
    const Path real = std::filesystem::canonical(folder);
    if (std::ranges::count(above, real) > 0)
      throw Error(fmt::format("{} is a link to a folder that holds it", folder.string()), "remove the link");
    if (above.size() > kDeepestFolder)
      throw Error(fmt::format("{} is over {} folders deep, which is the limit", folder.string(), kDeepestFolder));
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder))
      names.push_back(entry.path().filename().string());
    std::ranges::sort(names);

    above.push_back(real);
    int64_t hidden = 0;
    for (const std::string& name : names) {
      std::error_code broken_link;
      if (is_hidden_name(name)) {
        ++hidden;
      } else if (std::filesystem::is_directory(folder / name, broken_link)) {
        hidden += visit_folder(folder / name, prefix + name + '/', above, visitor);
      } else {
        FolderEntry entry(prefix + name, folder / name);
        visitor(entry);
      }
    }
    above.pop_back();
    return hidden;
  }

  Path top_;
};

}  // namespace

std::unique_ptr<FileTree> open_folder_tree(const Path& folder) { return std::make_unique<FolderTree>(folder); }

bool is_hidden_name(std::string_view name) {
  for (const std::string_view system : {"__MACOSX", "Thumbs.db", "desktop.ini", "Desktop.ini", "@eaDir", "$RECYCLE.BIN",
                                        "System Volume Information", "__pycache__", "lost+found", "Icon\r"}) {
    if (name == system) return true;
  }
  return name.starts_with('.');
}

}  // namespace convoy
