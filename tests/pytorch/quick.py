"""Runs the tests here that are not marked as slow. The slow tests are left out, rather than skipped."""

import sys
import unittest
from pathlib import Path


def tests_in(suite):
    for each in suite:
        yield from tests_in(each) if isinstance(each, unittest.TestSuite) else [each]


def is_slow(test):
    return any(hasattr(each, "is_slow") for each in (test, getattr(test, test.id().rpartition(".")[2], None)))


if __name__ == "__main__":
    tests = tests_in(unittest.defaultTestLoader.discover(Path(__file__).parent))
    result = unittest.TextTestRunner(verbosity=2).run(unittest.TestSuite(test for test in tests if not is_slow(test)))
    sys.exit(not result.wasSuccessful())
