#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "queues/chain.h"
#include "queues/job_script.h"
#include "queues/task_lock.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

TEST(Shell, BashReadsAnyWordBackFromOneLine) {
  constexpr std::string_view kSpecial = " \t\n\r'\"\\$`!#~*?[]{}()<>|&;=%-a0";
  Words words{"", "~", "a=~", "#$ -q", "{a,b}", "\1f"};
  for (uint64_t i = 0; i < 500; ++i) {
    const RandomKey key = RandomKey(5).with(i);
    std::string word;
    for (uint64_t j = 1; j <= key.bits(0) % 12; ++j)
      word += i % 2 == 0 ? kSpecial[key.bits(j) % kSpecial.size()] : static_cast<char>(1 + key.bits(j) % 255);
    words.push_back(word);
  }
  const std::string line = shell_line(words);
  EXPECT_TRUE(std::ranges::all_of(line, [](char letter) { return letter >= ' ' && letter <= '~'; }));
  std::string expected;
  for (const std::string& word : words) expected += word + '\0';
  EXPECT_EQ(run_program({"bash", "-c", fmt::format(R"(printf '%s\0' {})", line)}).output, expected);
}

TEST(Program, GivesBothStreamsAndTheStatus) {
  const TempFolder folder;
  const ProgramResult result = run_program({"sh", "-c", "cat; ls; printf 'one\n\n two\n' >&2; exit 3"},
                                           {folder.path(), put_file(folder / "input", "text\n")});
  EXPECT_EQ(result.output, "text\ninput\n");
  EXPECT_EQ(result.complaint(), "one; two");
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(run_program({"sh", "-c", "kill -KILL $$"}).status, 137);
  EXPECT_TRUE(fails_with("no-such-qsub is not on PATH", [] { run_program({"no-such-qsub"}); }));
}

TEST(Margins, ScaleWithTheWalltime) {
  for (int64_t walltime = parse_walltime("3s"); walltime <= parse_walltime("8760h"); walltime += 1 + walltime / 10) {
    EXPECT_GE(handover_seconds(walltime), 2);
    EXPECT_LT(handover_seconds(walltime), walltime);
    EXPECT_LE(handover_seconds(walltime), std::max<int64_t>(2, walltime / 20));
  }
}

TEST(JobId, IsFoundAmongNotices) {
  EXPECT_EQ(find_job_id("42\n"), "42");
  EXPECT_EQ(find_job_id("42;cluster\n"), "42;cluster");
  EXPECT_EQ(find_job_id("Welcome\n7.pbs-01.example\n100 hours are left\n"), "7.pbs-01.example");
  EXPECT_EQ(find_job_id("7[].server\n"), "7[].server");
  EXPECT_EQ(find_job_id("queued\n"), std::nullopt);
  EXPECT_EQ(find_job_id(""), std::nullopt);
}

TEST(JobState, AServerThatIsDownHasNotEndedTheJob) {
  const auto state = [](SchedulerKind kind, const ProgramResult& answer) {
    return make_scheduler(kind)->read_state(answer);
  };
  using enum SchedulerKind;
  for (const SchedulerKind kind : {PbsPro, Torque, GridEngine, Slurm})
    EXPECT_EQ(state(kind, {1, "", "cannot connect to server"}), JobState::Unknown);
  EXPECT_EQ(state(Slurm, {0, "COMPLETING\n"}), JobState::Present);
  EXPECT_EQ(state(Slurm, {0, "COMPLETED\nPENDING\n"}), JobState::Present);
  EXPECT_EQ(state(Slurm, {0, "TIMEOUT\n"}), JobState::Gone);
  EXPECT_EQ(state(Slurm, {1, "", "slurm_load_jobs error: Invalid job id specified"}), JobState::Gone);
  EXPECT_EQ(state(GridEngine, {0, "job_number: 1\nerror reason 1: no such folder"}), JobState::Broken);
  EXPECT_EQ(state(Torque, {0, "    job_state = H\n"}), JobState::Present);
  EXPECT_EQ(state(Torque, {0, "    job_state = C\n\n    job_state = Q\n"}), JobState::Present);
  EXPECT_EQ(state(Slurm, {0, "CLUSTER: north\nCANCELLED\n"}), JobState::Cancelled);
  EXPECT_EQ(state(PbsPro, {153, "", "qstat: Unknown Job Id 7.server"}), JobState::Gone);
}

TEST(GridEngine, GivesEachRankTheHostOfItsFirstSlot) {
  const TempFolder folder;
  const Path hosts =
      put_file(folder / "hosts", "a 5 all.q@a UNDEFINED\nb 1 all.q@b UNDEFINED\nc 2 all.q@c UNDEFINED\n");
  const std::string flags = make_scheduler(SchedulerKind::GridEngine)->mpirun_placement({.nodes = 4, .cpus = 2});
  EXPECT_EQ(run_program({"bash", "-c", fmt::format("PE_HOSTFILE=$0; echo {}", flags), hosts.string()}).output,
            "--host a,a,a,c\n");
}

TEST(JobFolder, NumbersSubmissionsAndIgnoresOtherNames) {
  const TempFolder parent;
  EXPECT_EQ(JobFolder::next_in(parent / "absent").path(), parent / "absent/1");
  for (const char* name : {"2", "10", "notes", "9223372036854775807"}) std::filesystem::create_directory(parent / name);
  EXPECT_EQ(JobFolder::next_in(parent.path()).path(), parent / "11");
}

TEST(TaskLock, NeedsAMountWhoseLocksHoldBetweenHosts) {
  const TempFolder folder;
  const Path table =
      put_file(folder / "mounts",
               "disk / ext4 rw 0 0\nmds:/fs /scratch lustre rw,localflock 0 0\n"
               "mds:/fs /scratch/shared lustre rw,flock 0 0\nnas:/a /my\\040work nfs rw,local_lock=all 0 0\n");
  for (const char* place : {"/scratch2/run", "/scratch/shared/run"})
    EXPECT_NO_THROW(require_locks_between_hosts(place, table));
  EXPECT_TRUE(fails_with("mounted with localflock", [&] { require_locks_between_hosts("/scratch/run", table); }));
  EXPECT_TRUE(fails_with("mounted with local_lock=all", [&] { require_locks_between_hosts("/my work/run", table); }));
}

TEST(ChainEnd, FollowsFromTheLastWholeRecord) {
  const TempFolder folder;
  put_file(folder / kJobIdsFile, "71\n72\n");
  const auto end = [&](std::string_view history, int max_jobs) {
    put_file(folder / kJobHistoryFile, history);
    const ChainEnd judged = chain_outcome(JobFolder(folder.path()), max_jobs);
    return fmt::format("{} {}", judged.status, judged.failure ? judged.failure->what() : "");
  };
  EXPECT_EQ(end("1 71 stopped 75\n2 72 finished 0\n", 2), "0 ");
  EXPECT_EQ(end("1 71 failed 2\n", 2), "2 job 71 failed with status 2");
  EXPECT_EQ(end("1 71 failed 0\n", 2), "1 job 71 failed with status 0");
  EXPECT_EQ(end("1 71 started 0\n1 71 finis", 2), "1 job 71 was cancelled or killed");
  EXPECT_TRUE(mentions(end("", 2), "1 job 71 was cancelled or killed before"));
  EXPECT_TRUE(mentions(end("1 71 stopped 75\n", 2), "1 job 72 was cancelled or killed before"));
  EXPECT_TRUE(mentions(end("2 72 stopped 75\n", 2), "75 the run has not finished"));
  EXPECT_TRUE(fails_with("line 1 is not a job's record", [&] { end("what\n", 2); }));
}

}  // namespace
}  // namespace convoy
