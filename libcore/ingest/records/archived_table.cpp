#include "ingest/records/archived_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/disk_reserve.h"
#include "base/text.h"
#include "ingest/image/image_sample.h"
#include "ingest/image/image_sources.h"
#include "ingest/io/decompress.h"
#include "ingest/records/file_names.h"

namespace convoy {
namespace {

struct ArchiveListing {
  std::vector<std::string> tables;     ///< recognised by their extensions
  std::vector<std::string> documents;  ///< such as a README
  std::vector<std::string> others;
  bool has_images = false;
};

ArchiveListing list_archive(FileTree& tree, bool despite_images) {
  constexpr int64_t kSignatureBytes = 64;
  ArchiveListing listing;
  tree.visit([&](FileTree::Entry& entry) {
    if (listing.has_images) return;
    const std::string& path = entry.path();
    if (is_document_name(path) || (despite_images && has_image_extension(path))) {
      listing.documents.push_back(path);
    } else if (has_table_extension(path)) {
      listing.tables.push_back(path);
    } else {
      listing.others.push_back(path);
      try {
        listing.has_images = has_image_extension(path) || starts_like_image(text_of(entry.read(kSignatureBytes)));
      } catch (const Error&) {
        return;  // it matters only if this is the table, and then it is read again
      }
    }
  });
  return listing;
}

void copy_member(FileTree::Entry& entry, File& copy, int64_t archive_bytes, const Path& scratch) {
  constexpr int64_t kPieceBytes = 1 << 20;
  const ExpansionLimit limit;
  DiskReserve reserve(scratch);
  int64_t size = 0;
  for (Bytes piece; !(piece = entry.read(kPieceBytes)).empty(); copy.write(piece)) {
    reserve.check(entry.path());
    size += std::ssize(piece);
    if (limit.allows(static_cast<double>(size), archive_bytes)) continue;
    throw Error(fmt::format("it grows past the limit of {} the archive's size", limit.text()),
                "if it is sound, unpack it first");
  }
}

}  // namespace

std::optional<ArchivedTable> extract_table(File archive, const Path& scratch, bool despite_images) {
  const std::string name = archive.name();
  const int64_t archive_bytes = archive.size();
  const std::unique_ptr<FileTree> tree = open_archive_tree(std::move(archive));
  ArchiveListing listing = list_archive(*tree, despite_images);
  if (listing.tables.empty()) std::swap(listing.tables, listing.others);
  if (listing.has_images || listing.tables.empty()) return std::nullopt;
  if (listing.tables.size() > 1) {
    throw Error(fmt::format("{} holds {} that could be the table: {}", name,
                            count_text(std::ssize(listing.tables), "file"), list_text(listing.tables)),
                "unpack it and name the ones to read, or pipe one in with unzip -p or tar -xOf");
  }

  const std::string& member = listing.tables[0];
  ArchivedTable table{File::temporary(scratch), fmt::format("{}: reading {}", name, printable(member))};
  tree->visit([&](FileTree::Entry& entry) {
    try {
      if (entry.path() == member) copy_member(entry, table.file, archive_bytes, scratch);
    } catch (const Error& error) {
      throw error.at(fmt::format("{}, {}", name, member));
    }
  });
  table.file.rename_in_messages(name);
  listing.others.insert(listing.others.end(), listing.documents.begin(), listing.documents.end());
  if (!listing.others.empty()) table.note += fmt::format(", and leaving out {}", list_text(listing.others));
  return table;
}

}  // namespace convoy
