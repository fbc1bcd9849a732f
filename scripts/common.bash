# What the scripts here share. They source it; it is not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${CONVOY_BUILD:-$root/build}
logs=$build/logs

# Open MPI refuses root, who is the usual user in a container.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

heading() {
  printf '\n== %s\n' "$*" >&2
}

# A script that is made of parts runs all of them, and then names those that failed. A part's output is in logs/NAME.log.
declare -A background_parts=()
failed_parts=()

# run_part NAME COMMAND...: shows the output as it comes.
run_part() {
  heading "$1"
  mkdir -p "$logs"
  "${@:2}" 2>&1 | tee "$logs/$1.log" || failed_parts+=("$1")
}

# start_part NAME COMMAND...: in the background.
start_part() {
  mkdir -p "$logs"
  # A command in the background would ignore Ctrl-C.
  env --default-signal=INT,QUIT "${@:2}" >"$logs/$1.log" 2>&1 &
  background_parts[$1]=$!
}

# Waits for the parts in the background, and shows their output.
wait_for_parts() {
  local name
  for name in "${!background_parts[@]}"; do
    heading "$name"
    wait "${background_parts[$name]}" || failed_parts+=("$name")
    cat "$logs/$name.log"
  done
  background_parts=()
}

# Fails if any part has failed.
finish_parts() {
  local name
  wait_for_parts
  for name in "${failed_parts[@]}"; do
    heading "FAILED: $name; see $logs/$name.log"
    grep -E '^(not ok|FAIL|ERROR|\[  FAILED  \]|SUMMARY: )|\(Failed\)$' "$logs/$name.log" >&2 || true
  done
  ((${#failed_parts[@]} == 0))
}

# Whether environment.yml's packages are in use, in place of Debian's.
in_conda() {
  [[ -n ${CONDA_PREFIX:-} && -e $CONDA_PREFIX/include/oneapi/dnnl/dnnl.h && $(command -v c++) == "$CONDA_PREFIX"/* ]]
}

# The Python that has the tests' packages.
if in_conda; then : "${CONVOY_PYTHON:=$CONDA_PREFIX/bin/python}"; fi
export CONVOY_PYTHON=${CONVOY_PYTHON:-/usr/bin/python3}
# The one that has pyarrow.
CONVOY_ARROW_PYTHON=$root/.tools/arrow/bin/python
if in_conda; then CONVOY_ARROW_PYTHON=$CONVOY_PYTHON; fi
export CONVOY_ARROW_PYTHON

# configure_convoy [CMAKE_ARGUMENT...]
configure_convoy() {
  local generator=()
  [[ -f $build/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING "$@"
}

# Builds the given targets, or everything, and puts the tools on PATH.
build_convoy() {
  configure_convoy
  cmake --build "$build" --parallel "$(nproc)" --target "${@:-all}"
  export CONVOY_BIN=$build/bin PATH=$build/bin:$PATH
}

# use_sanitizer address|thread: turns to a build folder of that name, within the usual one.
use_sanitizer() {
  local options=(-DCONVOY_SANITIZE=thread)
  [[ $1 == thread ]] || options=("-DCONVOY_SANITIZE=address,undefined" -DCONVOY_FUZZ=ON)
  "$root/scripts/setup" build test sanitizers
  build=$build/$1
  configure_convoy -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
    -DCONVOY_CUDA=OFF "${options[@]}"
}

# Prints a Python that has PyTorch: CONVOY_PYTORCH_PYTHON, or else one that is installed on first use.
pytorch_python() {
  if [[ -z ${CONVOY_PYTORCH_PYTHON:-} ]]; then
    "$root/scripts/setup" pytorch >&2 || return
  fi
  echo "${CONVOY_PYTORCH_PYTHON:-$root/.tools/pytorch/bin/python}"
}
