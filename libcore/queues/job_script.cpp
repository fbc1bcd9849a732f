#include "queues/job_script.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/exit_status.h"

namespace convoy {
namespace {

constexpr const char* kRecordKeeping = R"sh(
mkdir -p "$job_dir" && exec >>"$job_dir/$job_id.log" 2>&1 || exit 1

# record EVENT VALUE
record() { echo "$job_number $job_id $1 $2" >>"$job_dir/history"; }

later_jobs() { awk -F';' -v id="$job_id" 'found; $1 == id { found = 1 }' "$job_dir/ids" 2>/dev/null; }

# Jobs that are cancelled leave the records too, since the scheduler may yet run this job again.
drop_later_jobs() {
  local ahead later
  ahead=$(later_jobs)
  later=$(echo "$ahead" && cat "$job_dir/standby" 2>/dev/null)
  cut -d';' -f1 <<<"$later" | tac | xargs -r "$cancel" || return
  rm -f "$job_dir/standby"
  [[ -z $ahead ]] || { grep -vxF "$ahead" "$job_dir/ids" >"$job_dir/ids.new" && mv "$job_dir/ids.new" "$job_dir/ids"; }
}

# end_job EVENT VALUE [STATUS]: no job goes on after this one.
end_job() {
  trap - EXIT
  record "$1" "$2"
  drop_later_jobs
  exit "${3:-$2}"
}
)sh";

constexpr const char* kSingleJobTraps = R"sh(
trap 'end_job failed $?' EXIT
trap 'end_job cancelled 1' TERM
)sh";

constexpr const char* kSingleJob = R"sh(
record started 0
"${command[@]}" || exit
end_job finished 0
)sh";

constexpr const char* kHandOver = R"sh(
# Prints the id of a new job that follows this one.
queue_next() {
  local next=$((job_number + 1))
  queue_successor 9>&- | awk 'NF == 1 && /^[0-9]/ && !/\// { id = $1 } END { print id }' | grep .
}

promote_standby() { cat "$job_dir/standby" 2>/dev/null >>"$job_dir/ids" && rm "$job_dir/standby"; }

hand_over() {
  local id
  if ((job_number >= max_jobs)); then
    echo "submit: this is the last job that --max-jobs allows; the same submit command goes on"
  elif [[ -n $(later_jobs) ]]; then
    return
  elif promote_standby || { id=$(queue_next) && echo "$id" >>"$job_dir/ids"; }; then
    echo "submit: job $(tail -n 1 "$job_dir/ids") goes on with the run"
  else
    echo "submit: $HOSTNAME could not queue a successor; submit again with --wait or --queue-ahead"
  fi
}

# The jobs in a row that did not come through their setup.
unprepared_jobs() { awk '$3 == "preparing" { ++count } $3 == "started" { count = 0 } END { print count + 0 }' "$job_dir/history"; }

# The jobs in a row that began at the present progress, and did not end in good order.
fruitless_jobs() {
  awk -v now="$(progress)" '$3 == "started" { count = $4 == now ? count + 1 : 0 } $3 == "stopped" { count = 0 }
    END { print count + 0 }' "$job_dir/history"
}

# end_if_exhausted [COUNTER]
end_if_exhausted() {
  local count
  count=$("${1:-fruitless_jobs}")
  ((count > retries)) || return 0
  echo "submit: $count in a row have died without progress, which is more than --retries allows, so the chain ends"
  end_job exhausted "$count" 1
}

# The kill may follow at any moment, so the records do not wait for train to save.
on_signal() {
  [[ -z $train ]] || kill -USR1 "$train" 2>/dev/null
  trap - EXIT
  if [[ -z $signalled && -z $overran ]]; then
    signalled=$(meaning_of "$1")
    record "$signalled" 1
    case $signalled in
      cancelled) drop_later_jobs ;;
      preempted | died) hand_over ;;
    esac
  fi
  signalled=${signalled:-late}
  [[ -n $train ]] || exit 1
}

# A trap interrupts wait.
await() {
  while kill -0 "$1" 2>/dev/null; do wait "$1"; done
  wait "$1"
}
)sh";

constexpr const char* kProgressOfTraining = R"sh(
# The step of the run's checkpoint.
progress() { "$tools/inspect" "$run_dir" --json 2>/dev/null | grep -Eo '"step":[0-9]+' | grep -Eom 1 '[0-9]+' || echo 0; }
)sh";

constexpr const char* kProgressOfWork = R"sh(
# When a trial or a part last saved, in seconds since 1970.
progress() { find "$run_dir/" -name '*.safetensors' -printf '%Ts\n' 2>/dev/null | sort -n | tail -n 1 | grep . || echo 0; }
)sh";

constexpr const char* kChainGate = R"sh(
# The job before this one, or this one before it was requeued, may still be saving. Its train inherits the lock.
exec 9>>"$job_dir/history"
flock -w 300 -E 75 9
lock_status=$?
[[ $(cut -d';' -f1 "$job_dir/standby" 2>/dev/null) != "$job_id" ]] || promote_standby

# Jobs are queued in advance, so each looks at how the one before it ended. One that only started was killed outright.
if ((job_number > 1)); then
  read -r ending its_id its_step < <(awk -v job=$((job_number - 1)) \
    '$1 == job { id = $2; event = $3; if (event == "started") step = $4 } END { print event, id, step }' "$job_dir/history")
  # Ranks may learn of a cancelling before their script does.
  if [[ $ending =~ preparing|started|died|stopped ]] && was_cancelled "$its_id"; then ending=cancelled; fi
  if [[ ! $ending =~ preparing|started|died|stopped|overran|preempted ]]; then
    echo "submit: the chain has ended, so this job has nothing to do"
    exit 0
  fi
fi

train='' signalled='' overran=''
trap 'end_job failed $?' EXIT
trap 'on_signal TERM' TERM
trap 'on_signal USR2' USR2
trap '' USR1 # Grid Engine's notice of a suspension must not end the setup
)sh";

// The tools may need the setup, so the run's progress is not known yet.
constexpr const char* kStartOfSetup = R"sh(
end_if_exhausted unprepared_jobs
record preparing 0
)sh";

constexpr const char* kStartOfTraining = R"sh(
if [[ ${ending:-} =~ stopped|overran && $(progress) == "$its_step" ]]; then
  echo "submit: the job before this one saved no progress, so the chain ends; ask for a longer --walltime"
  end_job stuck 1
fi
command+=(--resume)
)sh";

constexpr const char* kStartOfChainedJob = R"sh(
trap 'kill -USR1 $train 2>/dev/null' USR1
end_if_exhausted
record started "$(progress)"
)sh";

constexpr const char* kQueueStandby = R"sh(
# A standby waits behind this job, and takes over even if this script dies with its node.
if ((job_number < max_jobs)) && [[ ! -e $job_dir/standby && -z $(later_jobs) ]]; then
  standby=$(queue_next 2>/dev/null) && echo "$standby" >"$job_dir/standby"
fi
)sh";

constexpr const char* kChainedJob = R"sh(
# SECONDS has counted the setup. train leaves room for its own start-up, and always takes one step.
seconds_left=$((deadline - SECONDS > 1 ? deadline - SECONDS : 1))
limit=$((time_limit < seconds_left ? time_limit : seconds_left))
error_file=$job_dir/$job_id.error
rm -f "$error_file"
CONVOY_ERROR_FILE=$error_file "${command[@]}" --time-limit "${limit}s" &
train=$!

# If train is late, the scheduler may kill this script with it, so the successor is queued while there is time.
timeout --foreground $seconds_left tail --pid=$train --sleep-interval=0.1 -f /dev/null 9>&- &
await $!
if (($? == 124)) && [[ -z $signalled ]]; then
  overran=yes
  record overran 75
  hand_over
fi

await $train
status=$?
((status != 0)) || end_job finished 0

# An error of train's own would come again. mpirun also gives 1 for a lost node, and then there is no error file.
if ((lock_status == 75 || status == 69)); then
  rm -f "$error_file" # a lost node still holds its locks, or work has lost one
  has_failed=''
elif rm "$error_file" 2>/dev/null || ((status == 2 || status == 126 || status == 127)); then
  has_failed=yes
elif ((status != 75 && status <= 128 && !uses_mpirun)); then
  has_failed=yes
else
  has_failed=''
fi
if [[ -n $signalled ]]; then
  [[ $signalled == cancelled ]] && exit 1 || exit 75
elif [[ -n $has_failed ]]; then
  end_job failed $status
elif [[ -n $overran ]]; then
  status=75
elif ((status == 75)); then
  record stopped 75
  hand_over
else
  end_if_exhausted
  record died $status
  hand_over
fi
trap - EXIT
exit $status
)sh";

constexpr const char* kShieldOfMpirun = R"sh(
# A scheduler's SIGTERM also reaches mpirun, which would kill the ranks before they have saved, so the signal is blocked
# there. Where env is too old for that, mpirun is made to wait instead, though it then lingers after any stop.
shield=(env --block-signal=TERM)
export OMPI_MCA_odls_base_sigkill_timeout=0
"${shield[@]}" true 2>/dev/null || shield=() OMPI_MCA_odls_base_sigkill_timeout=15
)sh";

constexpr const char* kShieldOfDaemons = R"sh(
# Slurm signals Open MPI's daemons on the other nodes too.
if ((${#shield[@]})) && [[ -z ${OMPI_MCA_orte_launch_agent:-} && $(mpirun --version) =~ \)\ [1-4]\. ]]; then
  export OMPI_MCA_orte_launch_agent="${shield[*]} orted"
fi
)sh";

std::string assignment(const char* name, const Path& value) {
  return fmt::format("{}={}\n", name, shell_word(value.native()));
}

std::string script_heading(const JobPlan& plan, const Scheduler& scheduler) {
  constexpr size_t kLongestName = 15;  // Torque's
  const std::string name = fmt::format("convoy-{}", plan.tool).substr(0, kLongestName);
  std::vector<std::string> directives = scheduler.directives(name, plan.resources);
  if (const std::string warning = scheduler.facts().warning_directive; plan.chain && !warning.empty())
    directives.push_back(warning);
  directives.insert(directives.end(), plan.resources.directives.begin(), plan.resources.directives.end());
  std::string text = "#!/bin/bash\n";
  for (const std::string& line : directives) text += fmt::format("{} {}\n", scheduler.facts().directive_prefix, line);
  text += "\n# Written by `convoy submit`. This job's log goes to job_dir.\n";
  if (plan.tasks < 2) return text;
  return text + fmt::format("# It is queued as an array, with: {}\n", shell_line(scheduler.array_flags(plan.tasks)));
}

std::string script_settings(const JobPlan& plan, const Scheduler& scheduler, const JobFolder& folder) {
  std::string text = assignment("tools", plan.tools) + assignment("work_dir", plan.work_folder) +
                     assignment("job_dir", folder.path()) + assignment("cancel", scheduler.facts().cancel_program) +
                     fmt::format("job_id=${{{}:-$$}}\n", scheduler.facts().job_id_variable);
  if (!plan.chain) return text + "job_number=1\n";
  const int64_t deadline = plan.resources.walltime - handover_seconds(plan.resources.walltime);
  const double limit = std::min(plan.chain->time_limit.value_or(deadline), static_cast<double>(deadline));
  text += fmt::format("job_number=${{{0}:-1}}\nunset {0}\n", kJobNumberVariable);
  text += "job_script=$(readlink -f \"$0\")\n";
  if (plan.tasks > 0) {
    text += fmt::format("task=${{{0}:-${{{1}:-1}}}}\nunset {0}\njob_dir+=/task-$task\n", kTaskVariable,
                        scheduler.facts().task_variable);
  }
  text += assignment("run_dir", plan.chain->run);
  text += fmt::format("max_jobs={}\nretries={}\n", plan.chain->max_jobs, plan.chain->retries);
  text += fmt::format("uses_mpirun={:d}\n", plan.tasks == 0 && plan.resources.ranks() > 1);
  text += fmt::format("deadline={} # seconds into the job; the rest is for queueing a successor\n", deadline);
  return text + fmt::format("time_limit={:.0f}\n", std::ceil(limit));
}

std::string chain_commands(const JobPlan& plan, const Scheduler& scheduler, const JobFolder& folder) {
  // TaskLocks keep such jobs from taking the same work.
  Words words = plan.tasks > 1 ? Words() : scheduler.after_flags("$job_id");
  const std::string task = plan.tasks > 0 ? fmt::format(",{}=$task", kTaskVariable) : "";
  append_words(words, scheduler.variable_flags(fmt::format("{}=$next{}", kJobNumberVariable, task)));
  std::string flags;
  for (const std::string& flag : words)
    flags += flag.find('$') == std::string::npos ? flag + ' ' : fmt::format("\"{}\" ", flag);
  return fmt::format(R"sh(
queue_successor() {{
  cd {} && {} \
    {}"$job_script"
}}
)sh",
                     folder.for_scheduler() ? "\"$job_dir\"" : "/",
                     shell_line(scheduler.submit_command(folder.for_scheduler())), flags);
}

/// This text must come before any use of the scheduler's commands in the script.
std::string script_search_paths(const JobPlan& plan, const Scheduler& scheduler) {
  if (scheduler.facts().passes_environment) return {};
  std::string text;
  for (const auto& [name, value] : plan.search_paths)
    text += fmt::format("export {0}={1}${{{0}:+:${0}}}\n", name, shell_word(value));
  return text;
}

std::string script_unsetting(const JobPlan& plan, const Scheduler& scheduler) {
  const Words interfering = scheduler.interfering_variables(plan.resources);
  if (!plan.chain || interfering.empty()) return {};
  return "# These would override a successor's directives, or hide jobs from this script.\nunset " +
         shell_line(interfering) + '\n';
}

std::string script_setup(const JobPlan& plan, const Scheduler& scheduler) {
  const std::string enter = "cd \"$work_dir\" || exit\n";
  std::string text = '\n' + enter;
  for (const std::string& command : plan.setup) text += fmt::format("eval {} 9>&- || exit\n", shell_word(command));
  if (!plan.setup.empty()) text += "set +eu\n" + enter;
  return text + script_unsetting(plan, scheduler);
}

std::string script_mpirun_settings(const JobPlan& plan, const Scheduler& scheduler) {
  if (plan.resources.ranks() == 1) return {};
  if (!plan.chain)
    return "\n# mpirun need not linger when a rank has failed.\nexport OMPI_MCA_odls_base_sigkill_timeout=0\n";
  const bool has_daemons = plan.resources.nodes > 1 && scheduler.facts().kind == SchedulerKind::Slurm;
  return std::string(kShieldOfMpirun) + (has_daemons ? kShieldOfDaemons : "");
}

std::string script_command(const JobPlan& plan, const Scheduler& scheduler) {
  constexpr size_t kWidth = 100;
  std::string text = script_mpirun_settings(plan, scheduler) + '\n';
  const std::string launcher =
      plan.resources.ranks() == 1
          ? ""
          : fmt::format("  {}mpirun -np {} --bind-to none ${{LD_LIBRARY_PATH:+-x LD_LIBRARY_PATH}}{}\n  {}\n",
                        plan.chain ? R"("${shield[@]}" )" : "", plan.resources.ranks(),
                        plan.chain ? fmt::format(" -x {}", kErrorFileVariable) : "",
                        scheduler.mpirun_placement(plan.resources));
  // `work` is one process, which starts each train under the launcher.
  const bool passes_launcher = plan.tasks > 0 && !launcher.empty();
  text +=
      passes_launcher ? fmt::format("launcher=(\n{})\ncommand=(\n", launcher) : fmt::format("command=(\n{}", launcher);
  std::string line = fmt::format("  \"$tools\"/{}", shell_word(plan.tool));
  for (const std::string& argument : plan.arguments) {
    if (line.size() > kWidth && argument.starts_with('-')) text += std::exchange(line, " ") + '\n';
    line += fmt::format(" {}", shell_word(argument));
  }
  return text + line + (passes_launcher ? R"( "${launcher[@]/#/--launcher=}")" : "") + "\n)\n";
}

}  // namespace

int64_t handover_seconds(int64_t walltime) { return std::clamp<int64_t>(walltime / 20, 2, 300); }

std::string job_script(const JobPlan& plan, const Scheduler& scheduler, const JobFolder& folder) {
  const std::string start = script_heading(plan, scheduler) + script_settings(plan, scheduler, folder) +
                            script_search_paths(plan, scheduler) + kRecordKeeping;
  const std::string work = script_setup(plan, scheduler) + script_command(plan, scheduler);
  if (!plan.chain) return start + kSingleJobTraps + work + kSingleJob;
  // The tasks of an array stand by for each other. Jobs that are queued ahead may not be among the ids yet.
  const bool has_standby = plan.tasks < 2 && !plan.chain->is_queued_ahead;
  const std::string standby = has_standby ? kQueueStandby : "";
  // A job may die in its setup too. The standby is tried again after it, in case the setup brings the scheduler's
  // tools.
  const std::string before_setup =
      plan.setup.empty() ? "" : kStartOfSetup + script_unsetting(plan, scheduler) + standby;
  return start + scheduler.job_functions() + chain_commands(plan, scheduler, folder) +
         (plan.tasks > 0 ? kProgressOfWork : kProgressOfTraining) + kHandOver + kChainGate + before_setup + work +
         (plan.tasks > 0 ? "" : kStartOfTraining) + kStartOfChainedJob + standby + kChainedJob;
}

}  // namespace convoy
