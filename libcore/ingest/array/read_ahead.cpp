#include "ingest/array/read_ahead.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace convoy {
namespace {

constexpr size_t kAheadPieceBytes = size_t{1} << 20;
/// Enough to keep reading while the Shuffler sorts and spills its samples.
constexpr size_t kAheadPieces = 24;

class ReadAheadSource final : public PieceSource {
 public:
  explicit ReadAheadSource(InputStream stream) : stream_(std::move(stream)), thread_([this] { fill(); }) {}
  ~ReadAheadSource() override {
    change([&] { is_over_ = true; });
    thread_.join();
  }
  ReadAheadSource(const ReadAheadSource&) = delete;
  ReadAheadSource& operator=(const ReadAheadSource&) = delete;

 private:
  ByteView next_piece() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return filled_ > taken_ || is_over_; });
    if (filled_ == taken_ && failure_) std::rethrow_exception(failure_);
    if (filled_ == taken_) return {};
    changed_.notify_all();
    return pieces_[taken_++ % kAheadPieces];
  }

  template <typename Change>
  void change(const Change& apply) {
    const std::lock_guard lock(mutex_);
    apply();
    changed_.notify_all();
  }

  /// The piece that was taken last is still being read.
  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return filled_ - taken_ + 1 < kAheadPieces || is_over_; });
    return !is_over_;
  }

  void fill() {
    std::exception_ptr failure;
    try {
      while (wait_for_room()) {
        Bytes& piece = pieces_[filled_ % kAheadPieces];
        piece.resize(kAheadPieceBytes);
        piece.resize(stream_.read(piece));
        if (piece.empty()) break;
        change([&] { ++filled_; });
      }
    } catch (...) {
      failure = std::current_exception();
    }
    change([&] {
      failure_ = failure;
      is_over_ = true;
    });
  }

  InputStream stream_;
  std::array<Bytes, kAheadPieces> pieces_;  // a ring

  std::mutex mutex_;  // guards changes to filled_, taken_, is_over_ and failure_
  size_t filled_ = 0;
  size_t taken_ = 0;
  bool is_over_ = false;
  std::exception_ptr failure_;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<ByteSource> read_on_own_thread(InputStream stream) {
  return std::make_unique<ReadAheadSource>(std::move(stream));
}

}  // namespace convoy
