#include "jobs/job_script.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace convoy {
namespace {

constexpr const char* kRecordKeeping = R"sh(
mkdir -p "$job_dir" && exec >>"$job_dir/$job_id.log" 2>&1 || exit 1

# record EVENT VALUE
record() { echo "$job_number $job_id $1 $2" >>"$job_dir/history"; }

later_jobs() { awk -v id="$job_id" 'found; $1 == id { found = 1 }' "$job_dir/ids" 2>/dev/null; }

# end_job EVENT STATUS: no job goes on after this one.
end_job() {
  trap - EXIT
  record "$1" "$2"
  later_jobs | tac | xargs -r "$cancel"
  exit "$2"
}
)sh";

constexpr const char* kChainGate = R"sh(
# Only a job that ran out of time has a successor, even where one was queued in advance.
if ((job_number > 1)); then
  read -r ending its_step < <(awk -v job=$((job_number - 1)) \
    '$1 == job { event = $3; if (event == "started") step = $4 } END { print event, step }' "$job_dir/history")
  if [[ $ending != stopped && $ending != overran ]]; then
    echo "submit: the chain has ended, so this job has nothing to do"
    exit 0
  fi
fi
)sh";

constexpr const char* kSingleJob = R"sh(
record started 0
"${command[@]}" || exit
end_job finished 0
)sh";

constexpr const char* kHandOver = R"sh(
hand_over() {
  local next=$((job_number + 1)) id
  if ((next > max_jobs)); then
    echo "submit: this is the last job that --max-jobs allows; the same submit command goes on"
  elif [[ -z $(later_jobs) ]]; then
    id=$(queue_successor | grep -Eo '^[0-9][^; ]*' | tail -n 1)
    if [[ -n $id ]]; then
      echo "$id" >>"$job_dir/ids"
      echo "submit: job $id goes on with the run"
    else
      echo "submit: $HOSTNAME could not queue a successor; submit again with --wait or --queue-ahead"
    fi
  fi
}

# A trap interrupts wait.
await() {
  while kill -0 "$1" 2>/dev/null; do wait "$1"; done
  wait "$1"
}
)sh";

constexpr const char* kStartOfTraining = R"sh(
step=0
if [[ -e $run_dir/resume.safetensors ]]; then
  step=$("$tools/inspect" "$run_dir" --json | grep -Eo '"step":[0-9]+' | cut -d: -f2)
  [[ -n $step ]] || exit 1
fi
if ((job_number > 1 && step <= its_step)); then
  echo "submit: the job before this one saved no progress, so the chain ends; ask for a longer --walltime"
  end_job stuck 1
fi
record started "$step"
command+=(--resume)
)sh";

constexpr const char* kStartOfWork = R"sh(
# A job that overran holds on to its work until its walltime ends.
[[ ${ending:-} != overran ]] || sleep $reserve
record started 0
)sh";

constexpr const char* kChainedJob = R"sh(
# SECONDS has counted the setup. train leaves room for its own start-up, and always takes one step.
seconds_left=$((deadline - SECONDS > 1 ? deadline - SECONDS : 1))
limit=$((time_limit < seconds_left ? time_limit : seconds_left))
"${command[@]}" --time-limit "${limit}s" &
train=$!
cancelled='' overran=''
trap 'kill -USR1 $train 2>/dev/null' USR1
trap 'cancelled=yes; kill -USR1 $train 2>/dev/null' TERM USR2

# If train is late, the scheduler may kill this script with it, so the successor is queued while there is time.
timeout --foreground $seconds_left tail --pid=$train --sleep-interval=0.1 -f /dev/null &
await $!
if (($? == 124)) && [[ -z $cancelled ]]; then
  overran=yes
  record overran 75
  hand_over
fi

await $train
status=$?
if ((status == 0)); then
  end_job finished 0
elif [[ -n $overran ]] && { [[ -n $cancelled ]] || ((status == 75 || status > 128)); }; then
  trap - EXIT
  exit 75
elif [[ -n $cancelled ]]; then
  end_job cancelled 1
elif ((status == 75)); then
  trap - EXIT
  record stopped 75
  hand_over
fi
exit $status
)sh";

std::string assignment(const char* name, const Path& value) {
  return fmt::format("{}={}\n", name, shell_word(value.native()));
}

std::string script_heading(const JobPlan& plan, const Scheduler& scheduler) {
  constexpr size_t kLongestName = 15;  // Torque's
  const std::string name = fmt::format("convoy-{}", plan.tool).substr(0, kLongestName);
  std::vector<std::string> directives = scheduler.directives(name, plan.resources);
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
    text += fmt::format("task=${{{0}:-${{{1}:-1}}}}\nunset {0}\njob_dir+=/task-$task\nreserve={2}\n", kTaskVariable,
                        scheduler.facts().task_variable, handover_seconds(plan.resources.walltime));
  } else {
    text += assignment("run_dir", plan.chain->run);
  }
  text += fmt::format("max_jobs={}\n", plan.chain->max_jobs);
  text += fmt::format("deadline={} # seconds into the job; the rest is for queueing a successor\n", deadline);
  return text + fmt::format("time_limit={:.0f}\n", std::ceil(limit));
}

std::string chain_commands(const JobPlan& plan, const Scheduler& scheduler, const JobFolder& folder) {
  // Not every scheduler can wait for one task of an array. Claims keep those jobs apart.
  Words words = plan.tasks > 0 ? Words() : scheduler.after_flags("$job_id");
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

std::string script_setup(const JobPlan& plan, const Scheduler& scheduler) {
  std::string text = "\ntrap 'end_job failed $?' EXIT\ntrap 'end_job cancelled 1' TERM\n";
  if (!scheduler.facts().passes_environment) {
    for (const auto& [name, value] : plan.search_paths)
      text += fmt::format("export {0}={1}${{{0}:+:${0}}}\n", name, shell_word(value));
  }
  const std::string enter = "cd \"$work_dir\" || exit\n";
  text += enter;
  for (const std::string& command : plan.setup) text += fmt::format("eval {} || exit\n", shell_word(command));
  return plan.setup.empty() ? text : text + "set +eu\n" + enter;
}

std::string script_command(const JobPlan& plan, const Scheduler& scheduler) {
  constexpr size_t kWidth = 100;
  std::string text = "\n";
  if (plan.resources.ranks() > 1) {
    text += "# Unbound, so that a rank has all its cores. mpirun need not linger when a rank has stopped.\n";
    text += "export OMPI_MCA_odls_base_sigkill_timeout=0\n";
  }
  const std::string launcher =
      plan.resources.ranks() == 1
          ? ""
          : fmt::format("  mpirun -np {} --bind-to none ${{LD_LIBRARY_PATH:+-x LD_LIBRARY_PATH}}\n  {}\n",
                        plan.resources.ranks(), scheduler.mpirun_placement(plan.resources));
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
  const std::string start = script_heading(plan, scheduler) + script_settings(plan, scheduler, folder) + kRecordKeeping;
  const std::string work = script_setup(plan, scheduler) + script_command(plan, scheduler);
  if (!plan.chain) return start + work + kSingleJob;
  return start + chain_commands(plan, scheduler, folder) + kChainGate + work + kHandOver +
         (plan.tasks > 0 ? kStartOfWork : kStartOfTraining) + kChainedJob;
}

}  // namespace convoy
