"""The table of op cases, through the unit tests."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from checklist import Checklist, Failure, require
from gpus import Gpus

MOST_PROCESSES = 8
SHOWN_FAILURES = 10


def run_share(checks: Checklist, index: int, shares: int) -> list[dict[str, Any]]:
    report = checks.folder / f"ops-{index}.json"
    try:
        checks.run(
            "device_test", "--gtest_filter=*Cuda*", f"--gtest_output=json:{report}",
            environment={"GTEST_SHARD_INDEX": str(index), "GTEST_TOTAL_SHARDS": str(shares)},
        )  # fmt: skip
    except Failure:
        # Its report says more than its last lines do, if it got as far as blaming a test.
        if not report.exists() or json.loads(report.read_text())["failures"] == 0:
            raise
    tests = [test for suite in json.loads(report.read_text())["testsuites"] for test in suite["testsuite"]]
    return [test for test in tests if test["status"] == "RUN"]


def op_cases(checks: Checklist, gpus: Gpus) -> str:
    # Most of the time goes on the reference's answers, on the host.
    shares = min(MOST_PROCESSES, len(os.sched_getaffinity(0))) if gpus.can_be_shared else 1
    with ThreadPoolExecutor(shares) as pool:
        tests = [test for share in pool.map(lambda i: run_share(checks, i, shares), range(shares)) for test in share]
    failed = [test for test in tests if "failures" in test]
    skipped = sum(test["result"] == "SKIPPED" for test in tests)
    passed = len(tests) - len(failed) - skipped
    lines = [f"{passed} passed, {len(failed)} failed, {skipped} skipped"]
    lines += [
        f"{test['classname']}.{test['name']}\n{test['failures'][0]['failure']}" for test in failed[:SHOWN_FAILURES]
    ]
    # The tests skip when they cannot open a GPU, and we know that there is one.
    return require(not failed and passed > skipped and (skipped == 0 or not gpus.has_bf16), "\n".join(lines))


def run(checks: Checklist, gpus: Gpus) -> None:
    checks.check("op cases", op_cases, gpus)
