# shellcheck shell=bash
# The tests here start from the same files as those of tests/cli.

# shellcheck source=tests/cli/setup_suite.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cli/setup_suite.bash"
