"""The search benchmark's stand-in for `train` must keep answering what `sweep` asks of the real one."""

import tempfile
import unittest
from pathlib import Path

from search import by_sweep, function_problem


class SearchBenchmark(unittest.TestCase):
    def test_a_longer_search_of_a_function_finds_a_lower_value(self):
        with tempfile.TemporaryDirectory() as scratch:
            problem = function_problem("Branin", Path(scratch))
            short, long = (by_sweep("bayes", problem, trials, seed=0) for trials in (2, 30))
        self.assertGreater(long, 0)
        self.assertLess(long, short)
