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

# build_with MPICC: installs in ~/site.
build_with() {
  activated 'rm -rf build-site ~/site
    cmake -S . -B build-site -G Ninja -DCONVOY_TESTS=OFF -DMPI_C_COMPILER='"$1"' &&
    cmake --build build-site -j "$(nproc)" && cmake --install build-site --prefix ~/site'
}

@test "a site's MPI is refused while the environment has its own" {
  as_guest 'micromamba create --yes --quiet --name mpich --channel conda-forge mpich'
  run build_with '$HOME/mamba/envs/mpich/bin/mpicc'
  [ "$status" -ne 0 ]
  [[ $output == *'micromamba remove'* ]]
  activated 'micromamba remove --yes --quiet openmpi'
}

@test "with MPICH for the site's MPI, the main job runs" {
  build_with '$HOME/mamba/envs/mpich/bin/mpicc'
  as_guest 'PATH=~/site/bin:~/mamba/envs/mpich/bin:$PATH convoy/tests/installs/main-job'
}

@test "with the system's Open MPI for the site's, the main job runs, and MPICH's launcher is refused" {
  [ -x /usr/bin/mpicc ] || skip "the system has no MPI"
  build_with /usr/bin/mpicc
  as_guest 'PATH=~/site/bin:$PATH convoy/tests/installs/main-job'
  run as_guest 'mamba/envs/mpich/bin/mpirun -np 2 site/bin/convoy allreduce-bench'
  [ "$status" -ne 0 ]
  [[ $output == *PMI_SIZE* ]]
}
