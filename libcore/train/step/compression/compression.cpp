#include "train/step/compression/compression.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/names.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr EnumNames<Compression::Kind, 4> kCompressionNames{{"none", "bf16", "f16", "powersgd"}};

}  // namespace

std::string Compression::text() const {
  return kCompressionNames.name(kind) + (kind == Kind::PowerSgd ? fmt::format(":{}", rank) : "");
}

Compression parse_compression(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, ':');
  const std::optional<Compression::Kind> kind = kCompressionNames.find(parts[0]);
  if (kind == Compression::Kind::PowerSgd) {
    const int64_t rank = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
    if (rank >= 1 && rank <= Compression::kLargestRank) return {*kind, rank};
    throw usage_error(
        fmt::format("--compress {} needs a rank from 1 to {}", in_quotes(text), Compression::kLargestRank),
        "write it as powersgd:4");
  }
  if (kind && parts.size() == 1) return {*kind};
  throw usage_error(fmt::format("--compress {} is not a kind of compression", in_quotes(text)),
                    "use none, bf16, f16 or powersgd:RANK");
}

std::vector<GradientMatrix> GradientLayout::factored(const Compression& compression, Range part) const {
  std::vector<GradientMatrix> matrices;
  if (compression.kind != Compression::Kind::PowerSgd) return matrices;
  for (const GradientMatrix& tensor : tensors) {
    if (tensor.place.overlaps(part) && 2 * compression.rank * (tensor.rows + tensor.columns()) <= tensor.place.size())
      matrices.push_back(tensor);
  }
  return matrices;
}

int64_t GradientLayout::basis_values(const Compression& compression) const {
  int64_t values = 0;
  for (const GradientMatrix& matrix : factored(compression, {0, size})) values += compression.rank * matrix.columns();
  return values;
}

std::vector<int64_t> GradientLayout::message_bytes(const Compression& compression, Range part) const {
  std::vector<int64_t> messages{4 * part.size(), 0};
  if (compression.kind == Compression::Kind::Bf16 || compression.kind == Compression::Kind::F16) {
    const int64_t exact = std::max<int64_t>(0, part.end - size);
    messages = {2 * (part.size() - exact), 4 * exact};
  }
  for (const GradientMatrix& matrix : factored(compression, part)) {
    messages[0] += 4 * (compression.rank * matrix.rows - matrix.place.size());
    messages[1] += 4 * compression.rank * matrix.columns();
  }
  std::erase(messages, 0);
  return messages;
}

}  // namespace convoy
