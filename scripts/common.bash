# What the scripts here share. They source it; it is not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${CONVOY_BUILD:-$root/build}

# Open MPI refuses root, who is the usual user in a container.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

heading() {
  printf '\n== %s\n' "$*" >&2
}

# Builds the given targets, or everything, and puts the tools on PATH.
build_convoy() {
  local generator=()
  [[ -f $build/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING
  cmake --build "$build" --parallel "$(nproc)" --target "${@:-all}"
  export CONVOY_BIN=$build/bin PATH=$build/bin:$PATH
}

# Prints a Python that has PyTorch: CONVOY_PYTORCH_PYTHON, or else one that is installed on first use.
pytorch_python() {
  if [[ -z ${CONVOY_PYTORCH_PYTHON:-} ]]; then
    "$root/scripts/setup" pytorch >&2 || return
  fi
  echo "${CONVOY_PYTORCH_PYTHON:-$root/.tools/pytorch/bin/python}"
}
