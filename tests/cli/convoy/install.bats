#!/usr/bin/env bats
# An install that has been moved: its tools, manual, completions and library.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures
load ../helpers/records

setup_file() {
  [ -f "$CONVOY_BIN/../cmake_install.cmake" ] || skip "the tools are not in a CMake build folder"
  cmake --install "$CONVOY_BIN/.." --prefix "$BATS_FILE_TMPDIR/first"
  PREFIX="$(cd "$BATS_FILE_TMPDIR" && pwd -P)/moved here"
  export PREFIX
  mv "$BATS_FILE_TMPDIR/first" "$PREFIX"
}

# bash_offers WORD...: what Bash offers for the last word.
bash_offers() {
  bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _convoy; printf "%s\n" "${COMPREPLY[@]}"' \
    "$PREFIX/share/bash-completion/completions/convoy" "$@" | sort
}

# zsh_offers LINE: what an interactive Zsh offers when Tab is pressed there.
zsh_offers() {
  timeout 60 zsh -f "$REPO/tests/cli/helpers/press_tab.zsh" "$PREFIX/share/zsh/site-functions" "$1" | sort -u
}

build_program() {
  cmake -S "$1" -B "$1/build" -DCMAKE_PREFIX_PATH="$PREFIX" && cmake --build "$1/build"
}

@test "only the launcher is in bin, and it finds the tools" {
  lists "$PREFIX/bin" convoy
  succeeds "$PREFIX/bin/convoy" --exec-path
  [[ $output == "$PREFIX/"* ]]
  mapfile -t modules < <(find "$CONVOY_BIN" -name 'libconvoy-*.so' -printf '%f\n')
  lists "$output" "${TOOLS[@]}" "${modules[@]}"
  succeeds mpi 2 "$PREFIX/bin/convoy" eval run --data val --json
  holds '.samples == 150'
}

@test "the install reads Parquet without the source tree's copy of Arrow" {
  with_arrow 'save("t.parquet", x=[0.5, 0.25], y=[1, 0])'
  LD_DEBUG=files succeeds "$PREFIX/bin/convoy" shard t.parquet --label y -o out
  [[ $stderr == *libarrow.so* && $stderr != *.tools/arrow* ]]
}

@test "every page is installed, and a tool's has all its options" {
  [ -d "$PREFIX/share/man" ] || skip "this build had nothing to make man pages with"
  diff <(find "$PREFIX/share/man" -type f -printf '%f.md\n' | sort) <(find "$REPO/man" -name '*.md' -printf '%f\n' | sort)
  for tool in "${TOOLS[@]}"; do
    pages=$(cat "$PREFIX"/share/man/man1/convoy{,-"$tool"}.1)
    for flag in $(flags_of "$tool"); do [[ ${pages//\\-/-} == *"$flag"* ]]; done
  done
}

@test "Bash completes the tools, every option, and their values" {
  diff <(bash_offers convoy '') <(printf '%s\n' "${TOOLS[@]}" | sort)
  for tool in "${TOOLS[@]}"; do diff <(bash_offers convoy "$tool" -) <(flags_of "$tool"); done
  [ "$(bash_offers convoy help me)" = merge-weights ]
  [ "$(bash_offers convoy train --optimizer ad)" = $'adam\nadamw' ]
  [ "$(bash_offers convoy train --optimizer = s)" = sgd ]
  [ "$(bash_offers convoy submit --nodes 2 -- tr)" = train ]
  [ "$(bash_offers convoy sweep -o out -- train --optim)" = --optimizer ]
  touch cnn2.txtpb
  [ "$(bash_offers convoy train --model cn)" = $'cnn\ncnn2.txtpb' ]
  # Nothing, so that Bash offers files.
  [ -z "$(bash_offers convoy train --data '')" ]
  [ -z "$(bash_offers convoy eval ru)" ]
}

@test "Zsh completes the tools, every option, their values, and files" {
  command -v zsh || skip "zsh is not installed"
  diff <(zsh_offers 'convoy ') <(printf '%s\n' "${TOOLS[@]}" | sort)
  for tool in "${TOOLS[@]}"; do diff <(zsh_offers "convoy $tool -") <(flags_of "$tool"); done
  [ "$(zsh_offers 'convoy train --optimizer ad')" = $'adam\nadamw' ]
  [ "$(zsh_offers 'convoy train --optimizer=s')" = sgd ]
  [ "$(zsh_offers 'convoy submit --nodes 2 -- train --optim')" = --optimizer ]
  [ "$(zsh_offers 'convoy train --data unlab')" = unlabelled ]
  [ "$(zsh_offers 'convoy eval ru')" = run ]
  touch cnn2.txtpb
  [ "$(zsh_offers 'convoy train --model cn')" = $'cnn\ncnn2.txtpb' ]
}

@test "the example program builds against the install, and answers as eval does" {
  cp -r "$PREFIX/share/doc/convoy/examples/predict" .
  build_program predict
  convoy eval run --data val --predictions expected.csv
  succeeds predict/build/predict run val
  diff <(cut -f 1,2 <<<"$output" | sort -n) <(tail -n +2 expected.csv | cut -d , -f 1,3 | tr , '\t')

  convoy train --data numbers --model linear -o regression
  convoy eval regression --data numbers --predictions numbers.csv
  succeeds predict/build/predict regression numbers
  paste - <(tail -n +2 numbers.csv | tr , '\t') <<<"$output" |
    awk '($2 - $7) ^ 2 + ($3 - $8) ^ 2 > 1e-5 { exit 1 } END { if (NR != 101) exit 1 }'

  fails 1 'absent' predict/build/predict absent val
  [[ $(ldd predict/build/predict) != *libmpi* ]]
}

@test "under OMP_PROC_BIND a model computes on all the cores, and leaves its caller's binding alone" {
  (($(nproc) > 1)) || skip "needs two cores"
  if grep -qs '^[0-9]' /sys/fs/cgroup/{cpu.max,cpu/cpu.cfs_quota_us}; then skip 'the processor time has a quota'; fi
  mkdir program
  cat >program/main.cpp <<'END'
#include <convoy/api.h>
#include <cstdlib>
int main() {
  convoy::api::Model model("run");
  convoy::api::Dataset data("val");
  model.predict(data);
  return std::system("echo $OMP_PROC_BIND; cat /proc/$PPID/status /proc/$PPID/task/*/status | grep Cpus_allowed_list");
}
END
  printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(program CXX)' 'find_package(convoy REQUIRED)' \
    'add_executable(program main.cpp)' 'target_link_libraries(program convoy::convoy)' >program/CMakeLists.txt
  build_program program
  OMP_PROC_BIND=true succeeds program/build/program
  all=$(grep Cpus_allowed_list /proc/self/status)
  [[ ${lines[0]} == true ]]
  (($(grep -cxF "$all" <<<"$output") >= $(nproc)))
  # GNU OpenMP binds the main thread as it is loaded.
  if ldd program/build/program | grep -q 'libgomp.* => /\(usr/\)\?lib'; then [[ ${lines[1]} != "$all" ]]; fi
}

@test "the manual's program builds against the install, and runs" {
  mkdir program data
  mv val data
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/manual.py" blocks man/convoy-library.7.md cpp >program/main.cpp
  {
    printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(program CXX)' 'add_executable(my_program main.cpp)'
    "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/manual.py" blocks man/convoy-library.7.md cmake
  } >program/CMakeLists.txt
  build_program program
  succeeds program/build/my_program
  awk '{ sum += $2 } END { exit NR != 8 || (sum - 1) ^ 2 > 1e-8 }' <<<"$output"
}
