#!/usr/bin/env bats
# convoy-install(7)'s way without root, as the user nobody. The tests build on each other.
# shellcheck disable=SC2016  # that user's shell expands the commands

setup_file() {
  ((EUID == 0)) || skip "this needs root, to become another user"
  command -v micromamba || skip "micromamba is not installed"
  export GUEST=$CONVOY_INSTALLS/guest
  install -d -o nobody "$GUEST"
  rm -rf "$GUEST"/{convoy.git,convoy,.local,moved,site}
  git clone --quiet --bare --no-hardlinks "$REPO" "$GUEST/convoy.git"
  chown -R nobody "$GUEST/convoy.git"
}

as_guest() {
  setpriv --reuid nobody --regid nogroup --clear-groups env --chdir "$GUEST" --unset XDG_CACHE_HOME --unset CONVOY_PYTHON \
    HOME="$GUEST" USER=nobody MAMBA_ROOT_PREFIX="$GUEST/mamba" PATH="$(dirname "$(command -v micromamba)"):/usr/bin:/bin" \
    TMPDIR=/tmp bash -e -o pipefail -c "$1" 3>&-
}

activated() {
  as_guest 'eval "$(micromamba shell hook --shell bash)"; micromamba activate convoy; cd convoy; '"$1"
}

@test "a clone builds and installs in the environment" {
  as_guest 'git clone "file://$HOME/convoy.git" && cd convoy && micromamba create --yes --quiet --file environment.yml'
  activated 'cmake -S . -B build -G Ninja && cmake --build build -j "$(nproc)" && cmake --install build --prefix ~/.local'
}

@test "the main job runs from the install, moved, with no library of the system's but its C runtime" {
  as_guest 'mv .local moved && PATH=~/moved/bin:~/mamba/envs/convoy/bin:$PATH convoy/tests/installs/main-job'
  run as_guest 'ldd moved/libexec/convoy/{shard,train} | grep "=>" | grep -vE "$HOME|lib(c|m|dl|rt|pthread|util|resolv)\.so"'
  [ -z "$output" ]
}

@test "the test command passes in the environment" {
  activated scripts/test | tee "$CONVOY_INSTALLS/conda-test.log"
  [ "${PIPESTATUS[0]}" -eq 0 ]
}

@test "with MPICH for the site's MPI, the main job runs, and Open MPI's launcher is refused" {
  as_guest 'micromamba create --yes --quiet --name mpich --channel conda-forge mpich'
  activated 'PATH=~/mamba/envs/mpich/bin:$PATH
    cmake -S . -B build-site -G Ninja -DMPI_C_COMPILER="$(command -v mpicc)" -DCONVOY_TESTS=OFF
    cmake --build build-site -j "$(nproc)" && cmake --install build-site --prefix ~/site'
  as_guest 'PATH=~/site/bin:~/mamba/envs/mpich/bin:$PATH convoy/tests/installs/main-job'
  run as_guest 'PATH=~/site/bin:~/mamba/envs/convoy/bin:$PATH mpirun -np 2 convoy allreduce-bench'
  [ "$status" -ne 0 ]
  [[ $output == *MPICH* ]]
}
