"""Stands in for the commands of PBS Pro or Torque, as their manuals describe them. Jobs run on this host.

    mock_pbs.py pbspro|torque SPOOL qsub|qstat|qdel|qrerun ARGUMENT...

A job gets a bare environment and starts in its home folder. At its walltime, or for qdel or qrerun, all its processes
get SIGTERM, and later SIGKILL. SPOOL has a folder for each job. Three files there change the site: `hosts` names its
nodes, `login-only` keeps jobs from the commands, and `kill-delay` has the seconds between the two signals.
"""

import contextlib
import getopt
import itertools
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

flavour, spool, program, arguments = sys.argv[1], Path(sys.argv[2]), sys.argv[3], sys.argv[4:]
is_torque = flavour == "torque"
FLAGS = "A:N:S:W:j:l:m:o:q:r:v:" + ("F:t:" if is_torque else "J:")
RESOURCES = {"walltime", "nodes", "mem"} if is_torque else {"walltime", "select", "place"}
KILL_DELAY = float((spool / "kill-delay").read_text()) if (spool / "kill-delay").exists() else 1


def read_options(script, given):
    """Directives end at the first command, and the command line overrides them."""
    words = []
    for line in script.splitlines():
        if line.startswith("#PBS "):
            words += shlex.split(line)[1:]
        elif line.strip() and not line.startswith("#"):
            break
    pairs = getopt.getopt(words, FLAGS)[0] + given
    resources = dict(value.split("=", 1) for flag, value in pairs if flag == "-l")
    options = dict(pairs)
    if not set(resources) <= RESOURCES or options.get("-q", "batch") != "batch":
        sys.exit("qsub: Unknown queue or resource")
    if not re.fullmatch(r"[A-Za-z]\S{0,14}", options["-N"]):
        sys.exit("qsub: illegal -N value")
    return options, resources


def allocate(resources):
    """The node file's lines, and the variables that go with them."""
    count, *parts = resources["nodes" if is_torque else "select"].split(":")
    chunk = dict(part.split("=") for part in parts)
    hosts = (spool / "hosts").read_text().split() if (spool / "hosts").exists() else ["localhost"] * int(count)
    lines = [host for host in hosts[: int(count)] for _ in range(int(chunk["ppn" if is_torque else "mpiprocs"]))]
    if is_torque:
        return lines, {"PBS_NUM_PPN": chunk["ppn"]}
    return lines, {"NCPUS": chunk["ncpus"], "OMP_NUM_THREADS": chunk["ompthreads"]}


def signal_session(leader, number):
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(int(process)) == leader:
                os.kill(int(process), number)


def run_task(job, command, environment, walltime):
    with open(job / "output", "ab") as output:
        shell = subprocess.Popen(
            command, env=environment, cwd=spool, stdout=output, stderr=output, start_new_session=True
        )
    deadline = time.monotonic() + walltime
    while shell.poll() is None and time.monotonic() < deadline and spool.exists():
        if (job / "deleted").exists() or (job / "rerun").exists():
            break
        time.sleep(0.02)
    if shell.poll() is None:
        signal_session(shell.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(KILL_DELAY)
    signal_session(shell.pid, signal.SIGKILL)
    if (job / "rerun").exists():
        (job / "rerun").unlink()
        run_task(job, command, environment, walltime)


def tasks_of(options):
    if indices := options.get("-t", options.get("-J")):
        first, last = map(int, indices.split("-"))
        return range(first, last + 1)
    return []


def run_job(job, options, resources):
    after = options.get("-W", "").removeprefix("depend=afterany:")
    while after and spool.exists() and not (spool / after / "ended").exists() and not (job / "deleted").exists():
        time.sleep(0.02)
    lines, environment = allocate(resources)
    (job / "nodes").write_text("".join(line + "\n" for line in lines))
    environment |= {name: value for name, value in os.environ.items() if name.startswith("OMPI_")}
    environment |= {"PATH": "/usr/bin:/bin", "HOME": str(spool), "PBS_O_PATH": os.environ["PATH"]}
    environment |= {"PBS_JOBID": job.name, "PBS_NODEFILE": str(job / "nodes"), "PBS_O_WORKDIR": os.getcwd()}
    environment |= dict(pair.split("=", 1) for pair in options.get("-v", "").split(",") if pair)
    hours, minutes, seconds = map(int, resources["walltime"].split(":"))
    command = [options["-S"], str(job / "script"), *shlex.split(options.get("-F", ""))]
    for index in tasks_of(options) or [None]:
        task = {"PBS_ARRAYID" if is_torque else "PBS_ARRAY_INDEX": str(index)} if index else {}
        if not (job / "deleted").exists():
            run_task(job, command, environment | task, 3600 * hours + 60 * minutes + seconds)
        (job / f"ended-{index}").touch()


def new_job(is_array):
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (spool / "bin" / f".{number}").touch(exist_ok=False)
            job = spool / f"{number}{'[]' if is_array and is_torque else ''}.server"
            job.mkdir()
            return job


def qsub():
    given, operands = getopt.getopt(arguments, FLAGS)
    script = Path(operands[0]).read_text() if operands else sys.stdin.read()
    options, resources = read_options(script, given)
    job = new_job(bool(tasks_of(options)))
    (job / "tasks").write_text(" ".join(map(str, tasks_of(options))))
    if options.get("-r") == "y":
        (job / "rerunnable").touch()
    (job / "script").write_text(script)
    print(job.name, flush=True)
    if os.fork() != 0:
        return
    os.setsid()
    os.closerange(3, 256)
    for stream in range(3):
        os.dup2(os.open(job / "server-log", os.O_RDWR | os.O_CREAT | os.O_APPEND), stream)
    try:
        run_job(job, options, resources)
    finally:
        (job / "ended").touch()


def show(name, end):
    print(f"Job Id: {name}\n    job_state = {'C' if end.exists() else 'R'}\n")


def qstat():
    job = spool / arguments[-1]
    if not job.is_dir():
        sys.exit(f"qstat: Unknown Job Id {job.name}")
    if (job / "ended").exists() and not is_torque:
        sys.exit(f"qstat: {job.name} Job has finished, use -x or -H to obtain historical job information")
    if "[]" not in job.name:
        show(job.name, job / "ended")
    elif "-t" in arguments:
        for index in (job / "tasks").read_text().split():
            show(job.name.replace("[]", f"[{index}]"), job / f"ended-{index}")
    else:
        # Torque's server takes this for a request to sum up the arrays among all its jobs.
        for other in sorted(spool.glob("*.server")):
            show(other.name, other / "ended")


def qrerun():
    if not (spool / arguments[0] / "rerunnable").exists():
        sys.exit("qrerun: job is not rerunnable")
    (spool / arguments[0] / "rerun").touch()


def qdel():
    for name in arguments:
        (spool / name / "deleted").touch()


if arguments == ["--version"]:
    print("Version: 6.1.2" if is_torque else "pbs_version = 23.06.06")
elif "PBS_JOBID" in os.environ and (spool / "login-only").exists():
    sys.exit(f"{program}: Unauthorized Request")
else:
    {"qsub": qsub, "qstat": qstat, "qdel": qdel, "qrerun": qrerun}[program]()
