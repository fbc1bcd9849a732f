# shellcheck shell=bash
# The same tools and files as the command-line tests have.
# shellcheck source=tests/cli/setup_suite.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cli/setup_suite.bash"
