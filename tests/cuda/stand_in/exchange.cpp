#include "stand_in/exchange.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <random>
#include <thread>

#include "stand_in/calls.h"

namespace stand_in {
namespace {

constexpr int kMostRanks = 64;
constexpr uint64_t kIdMagic = 0x6e692d646e617473;

struct Address {
  uint64_t magic;
  uint64_t nonce;
  pid_t process;
  int file;
};

/// Each rank locks one byte of the file. The kernel lets go of it when the rank dies.
struct flock lock_of(int rank, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

}  // namespace

struct Exchange::Shared {
  struct Seat {
    std::atomic<int> taken;
    std::atomic<int> ranks;  // Set last, when the rank has joined.
    int physical_device;
    std::atomic<uint64_t> rounds;
    // Two are enough: whoever begins a round has seen all begin the last, so they have read the one before.
    Piece pieces[2];
  };
  uint64_t nonce;
  Seat seats[kMostRanks];
};

ncclUniqueId new_exchange() {
  const Address address{kIdMagic, std::random_device()(), getpid(), memfd_create("stand-in nccl", MFD_CLOEXEC)};
  require(address.file >= 0 && ftruncate(address.file, sizeof(Exchange::Shared)) == 0 &&
              pwrite(address.file, &address.nonce, sizeof address.nonce, 0) == sizeof address.nonce,
          ncclSystemError, "cannot make the shared memory");
  ncclUniqueId id{};
  std::memcpy(id.internal, &address, sizeof address);
  return id;
}

Exchange::Exchange(const ncclUniqueId& id, int ranks, int rank, int physical_device) : ranks_(ranks), rank_(rank) {
  require(ranks <= kMostRanks, ncclInvalidArgument, "the stand-in takes at most 64 ranks");
  Address address{};
  std::memcpy(&address, id.internal, sizeof address);
  require(address.magic == kIdMagic, ncclInvalidArgument, "the id is not from ncclGetUniqueId");
  try {
    file_ = open(fmt::format("/proc/{}/fd/{}", address.process, address.file).c_str(), O_RDWR | O_CLOEXEC);
    struct stat status {};
    require(file_ >= 0 && fstat(file_, &status) == 0 && status.st_size == sizeof(Shared), ncclSystemError,
            "cannot reach the process that made the id");
    void* mapped = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
    require(mapped != MAP_FAILED, ncclSystemError, "cannot map the shared memory");
    shared_ = static_cast<Shared*>(mapped);
    join(address.nonce, physical_device);
  } catch (...) {
    close_file();
    throw;
  }
}

Exchange::~Exchange() { close_file(); }

void Exchange::close_file() {
  if (shared_ != nullptr) munmap(shared_, sizeof(Shared));
  if (file_ >= 0) close(file_);
}

void Exchange::join(uint64_t nonce, int physical_device) {
  require(shared_->nonce == nonce, ncclSystemError, "cannot reach the process that made the id");
  Shared::Seat& own = shared_->seats[rank_];
  require(own.taken.exchange(1) == 0, ncclInvalidUsage, "this rank has already joined with this id");
  struct flock lock = lock_of(rank_, F_WRLCK);
  require(fcntl(file_, F_OFD_SETLK, &lock) == 0, ncclSystemError, "cannot lock the shared memory");
  own.physical_device = physical_device;
  own.ranks = ranks_;

  for (int rank = 0; rank < ranks_; ++rank) {
    const Shared::Seat& seat = shared_->seats[rank];
    while (seat.ranks == 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
    require(seat.ranks == ranks_, ncclInvalidUsage, "the ranks disagree on how many they are");
  }
  for (int rank = 0; rank < ranks_; ++rank) {
    for (int other = 0; other < rank; ++other) {
      if (shared_->seats[other].physical_device != shared_->seats[rank].physical_device) continue;
      throw Refusal<ncclResult_t>{ncclInvalidUsage,
                                  fmt::format("Duplicate GPU detected : rank {} and rank {} both on one", other, rank)};
    }
  }
}

uint64_t Exchange::rounds() const { return shared_->seats[rank_].rounds; }

void Exchange::post(const Collective& collective, std::span<const std::byte> data) {
  Shared::Seat& own = shared_->seats[rank_];
  Piece& piece = own.pieces[(own.rounds + 1) % 2];
  piece.collective = collective;
  std::memcpy(piece.data, data.data(), data.size());
  ++own.rounds;
}

bool Exchange::round_is_complete() const {
  for (int rank = 0; rank < ranks_; ++rank) {
    if (shared_->seats[rank].rounds < rounds()) return false;
  }
  return true;
}

const Piece& Exchange::piece_of(int rank) const { return shared_->seats[rank].pieces[rounds() % 2]; }

bool Exchange::is_awaited() const {
  for (int rank = 0; rank < ranks_; ++rank) {
    if (shared_->seats[rank].rounds > rounds()) return true;
  }
  return false;
}

bool Exchange::is_present(int rank) const {
  struct flock lock = lock_of(rank, F_WRLCK);
  return rank == rank_ || fcntl(file_, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

int Exchange::lost_before(uint64_t round) const {
  for (int rank = 0; rank < ranks_; ++rank) {
    // In this order, since a rank may post and then leave.
    if (!is_present(rank) && shared_->seats[rank].rounds < round) return rank;
  }
  return -1;
}

void Exchange::leave() const {
  struct flock lock = lock_of(rank_, F_UNLCK);
  fcntl(file_, F_OFD_SETLK, &lock);
}

}  // namespace stand_in
