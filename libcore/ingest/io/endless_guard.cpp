#include "ingest/io/endless_guard.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/io/disk_reserve.h"
#include "base/text.h"
#include "ingest/readers.h"

namespace convoy {
namespace {

constexpr size_t kGuardedPieceBytes = size_t{256} << 10;
constexpr size_t kLongestPeriod = 4096;
constexpr int64_t kMostRepeatedBytes = int64_t{1} << 30;

/// The length of the short pattern that `piece` repeats, or 0 if there is none.
size_t period_of(std::string_view piece) {
  if (piece.size() < kGuardedPieceBytes) return 0;
  const void* again = memmem(piece.data() + 1, 2 * kLongestPeriod - 1, piece.data(), kLongestPeriod);
  if (again == nullptr) return 0;
  const size_t period = static_cast<const char*>(again) - piece.data();
  return piece.starts_with(piece.substr(period)) ? period : 0;
}

/// Repeats are counted ahead of the reader and handed out afterwards, so `yes` is refused at the speed of the pipe and
/// before anything is parsed or stored.
class EndlessGuard final : public PieceSource {
 public:
  EndlessGuard(InputStream stream, const Path& scratch) : stream_(std::move(stream)), reserve_(scratch) {
    const std::string_view start = stream_.peek(kGuardedPieceBytes);
    if (start.size() == kGuardedPieceBytes && start.find_first_not_of('\0') == std::string_view::npos) {
      throw Error(fmt::format("{} is of no format that convoy reads: it starts with nothing but zeros", stream_.name()),
                  "check that it is the input you meant");
    }
    may_repeat_ = may_hold_raw_arrays(start);
  }

 private:
  ByteView next_piece() override {
    reserve_.check(stream_.name());
    if (repeats_ > 0) {
      --repeats_;
      return bytes_of(piece_);
    }
    const std::string_view ahead = stream_.peek(kGuardedPieceBytes);
    const size_t period = may_repeat_ ? 0 : period_of(ahead);
    // With a whole number of periods in a piece, its repeats are equal to it.
    piece_.resize(period == 0 ? ahead.size() : ahead.size() / period * period);
    stream_.read(std::as_writable_bytes(std::span(piece_)));
    while (period > 0 && stream_.peek(piece_.size()) == piece_) {
      stream_.read(std::as_writable_bytes(std::span(piece_)));
      if (++repeats_ * std::ssize(piece_) < kMostRepeatedBytes) continue;
      throw Error(fmt::format("{} seems endless: it repeats {} past the limit of 1 GiB", stream_.name(),
                              in_quotes(piece_.substr(0, period))),
                  "check the command that writes it; if this is the data, give it as a file");
    }
    return bytes_of(piece_);
  }

  InputStream stream_;
  DiskReserve reserve_;
  bool may_repeat_ = false;
  std::string piece_;
  int64_t repeats_ = 0;  // of piece_, still to hand out
};

}  // namespace

InputStream guard_against_endless(InputStream stream, const Path& scratch) {
  std::string name = stream.name();
  return {std::make_unique<EndlessGuard>(std::move(stream), scratch), std::move(name)};
}

}  // namespace convoy
