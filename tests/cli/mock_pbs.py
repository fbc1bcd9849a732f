"""Stands in for qsub, qstat and qdel of PBS Pro or Torque, as their manuals describe them. Jobs run on this host.

    mock_pbs.py pbspro|torque SPOOL qsub|qstat|qdel ARGUMENT...

A job gets a bare environment, starts in its home folder, and is killed at its walltime. SPOOL has a folder for each
job. Two files there change the site: `hosts` names its nodes, and `login-only` keeps jobs from the three commands.
"""

import getopt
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
KILL_DELAY = 1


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


def run_task(job, command, environment, walltime):
    with open(job / "output", "ab") as output:
        shell = subprocess.Popen(command, env=environment, cwd=spool, stdout=output, stderr=output, process_group=0)
    deadline = time.monotonic() + walltime
    while shell.poll() is None and time.monotonic() < deadline and spool.exists() and not (job / "deleted").exists():
        time.sleep(0.02)
    if shell.poll() is None:
        os.killpg(shell.pid, signal.SIGTERM)
        time.sleep(KILL_DELAY)
        os.killpg(shell.pid, signal.SIGKILL)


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
    tasks = [{}]
    if indices := options.get("-t", options.get("-J")):
        first, last = map(int, indices.split("-"))
        tasks = [{"PBS_ARRAYID" if is_torque else "PBS_ARRAY_INDEX": str(index)} for index in range(first, last + 1)]
    for task in tasks:
        if not (job / "deleted").exists():
            run_task(job, command, environment | task, 3600 * hours + 60 * minutes + seconds)


def qsub():
    given, operands = getopt.getopt(arguments, FLAGS)
    script = Path(operands[0]).read_text() if operands else sys.stdin.read()
    options, resources = read_options(script, given)
    job = spool / f"{len(list(spool.glob('*.server'))) + 1}.server"
    job.mkdir()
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


def qstat():
    job = spool / arguments[-1]
    if not job.is_dir():
        sys.exit(f"qstat: Unknown Job Id {job.name}")
    has_ended = (job / "ended").exists()
    if has_ended and not is_torque:
        sys.exit(f"qstat: {job.name} Job has finished, use -x or -H to obtain historical job information")
    print(f"Job Id: {job.name}\n    job_state = {'C' if has_ended else 'R'}")


def qdel():
    for name in arguments:
        (spool / name / "deleted").touch()


if arguments == ["--version"]:
    print("Version: 6.1.2" if is_torque else "pbs_version = 23.06.06")
elif "PBS_JOBID" in os.environ and (spool / "login-only").exists():
    sys.exit(f"{program}: Unauthorized Request")
else:
    {"qsub": qsub, "qstat": qstat, "qdel": qdel}[program]()
