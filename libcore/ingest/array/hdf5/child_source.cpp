#include "ingest/array/hdf5/child_source.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace convoy {
namespace {

constexpr size_t kChildPieceBytes = size_t{1} << 16;
constexpr int kChildSecondsToOpen = 30;

struct ChildPipe {
  File out;
  File in;
};

ChildPipe make_child_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("open", "a pipe");
  return {{ends[0], "a pipe"}, {ends[1], "a pipe"}};
}

/// The child must not run the parent's clean-up, print, dump core or outlive it.
void detach_child() {
  sigset_t blocked{};
  sigfillset(&blocked);
  sigdelset(&blocked, SIGPROF);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  signal(SIGPROF, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  close(STDERR_FILENO);
}

/// The limit is on processor time, so that a slow disk or a busy machine is not taken for a loop.
void allow_child_seconds(int seconds) {
  const itimerval allowance{{}, {seconds, 0}};
  setitimer(ITIMER_PROF, &allowance, nullptr);
}

void copy_to_parent(ByteSource& source, File& parent, int seconds) {
  Bytes piece(kChildPieceBytes);
  for (size_t size = 1; size > 0; parent.write(std::span(piece).first(size))) {
    allow_child_seconds(seconds);
    size = source.read_some(piece);
  }
}

/// After its data the child sends its status: a newline for success, or else a message, a newline and a hint.
class ChildSource final : public ByteSource {
 public:
  ChildSource(pid_t child, File data, File verdict, const Error& crash_error)
      : child_(child),
        data_(std::move(data)),
        verdict_(InputStream::of_file(std::move(verdict))),
        crash_error_(std::make_exception_ptr(crash_error)) {}
  ~ChildSource() override {
    kill(child_, SIGKILL);
    while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  ChildSource(const ChildSource&) = delete;
  ChildSource& operator=(const ChildSource&) = delete;

  size_t read_some(std::span<std::byte> buffer) override {
    if (const size_t size = data_.read(buffer)) return size;
    const std::string verdict(verdict_.peek(kChildPieceBytes));
    if (verdict == "\n") return 0;
    const size_t end = verdict.rfind('\n');
    if (end == std::string::npos) std::rethrow_exception(crash_error_);
    throw Error(verdict.substr(0, end), verdict.substr(end + 1));
  }

 private:
  pid_t child_;
  File data_;
  InputStream verdict_;
  std::exception_ptr crash_error_;
};

}  // namespace

std::unique_ptr<ByteSource> read_in_child(FunctionRef<std::unique_ptr<ByteSource>()> open, int descriptor,
                                          const Error& crash_error, int seconds) {
  const File again = File::open(fmt::format("/proc/self/fd/{}", descriptor));
  lseek(again.descriptor(), lseek(descriptor, 0, SEEK_CUR), SEEK_SET);
  ChildPipe data = make_child_pipe();
  ChildPipe verdict = make_child_pipe();
  const pid_t child = fork();
  if (child < 0) throw system_error("start", "a process");
  if (child > 0) return std::make_unique<ChildSource>(child, std::move(data.out), std::move(verdict.out), crash_error);

  detach_child();
  std::string message = "\n";
  try {
    if (dup2(again.descriptor(), descriptor) < 0) throw system_error("read", again.name());
    allow_child_seconds(kChildSecondsToOpen);
    if (const std::unique_ptr<ByteSource> source = open()) copy_to_parent(*source, data.in, seconds);
  } catch (...) {
    const Error error = as_error(std::current_exception());
    message = fmt::format("{}\n{}", error.what(), error.hint());
  }
  _exit(write(verdict.in.descriptor(), message.data(), message.size()) < 0 ? 1 : 0);
}

}  // namespace convoy
