#!/usr/bin/env bats
# The README's two commands, and the packages, each in a Debian 12 that has nothing else. The tests build on each other.
# shellcheck disable=SC2016  # the shell inside expands the commands

setup_file() {
  ((EUID == 0)) || skip "this needs root"
  [ -d "$CONVOY_INSTALLS/base" ] || debootstrap --variant=minbase bookworm "$CONVOY_INSTALLS/base"
}

# fresh NAME
fresh() {
  local system=$CONVOY_INSTALLS/$1
  rm -rf --one-file-system "$system"
  cp -a "$CONVOY_INSTALLS/base" "$system"
  cp /etc/hosts /etc/resolv.conf "$system/etc"
  cp "$REPO/tests/installs/main-job" "$system/usr/local/bin"
}

# inside NAME COMMANDS: its mounts end with the commands.
inside() {
  mkdir -p "$CONVOY_INSTALLS/$1/root/.cache/ccache" "$CONVOY_INSTALLS/ccache"
  unshare --mount bash -ec '
    mount --bind "$0" "$0" # the tests of several hosts need the root to be a mount
    for folder in proc sys dev; do mount --rbind "/$folder" "$0/$folder"; done
    mount --bind "$0/../ccache" "$0/root/.cache/ccache"
    exec chroot "$0" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
      ${http_proxy:+"http_proxy=$http_proxy"} bash -e -o pipefail -c "$1"' "$CONVOY_INSTALLS/$1" "$2" 3>&-
}

@test "the quickstart passes" {
  fresh source
  git clone --quiet "file://$REPO" "$CONVOY_INSTALLS/source/convoy"
  inside source 'cd /convoy && scripts/quickstart'
}

@test "the test command passes" {
  inside source 'cd /convoy && scripts/test' | tee "$CONVOY_INSTALLS/debian-test.log"
  [ "${PIPESTATUS[0]}" -eq 0 ]
}

@test "the packages are made" {
  inside source 'cd /convoy && scripts/package /packages'
}

@test "the main job runs from the .deb, with only what it brings in" {
  fresh deb
  cp "$CONVOY_INSTALLS"/source/packages/*.deb "$CONVOY_INSTALLS/deb/tmp"
  inside deb 'apt-get update -qq && apt-get install -y -qq --no-install-recommends /tmp/convoy_*.deb'
  inside deb 'for tool in "$(convoy --exec-path)"/*; do "$tool" --version; done'
  inside deb 'apt-get install -y -qq --fix-policy --install-recommends && main-job'
}

@test "the main job runs from the tarball, with only Open MPI besides" {
  fresh tarball
  tar -xzf "$CONVOY_INSTALLS"/source/packages/*.tar.gz -C "$CONVOY_INSTALLS/tarball/opt"
  inside tarball 'for tool in shard merge-weights inspect; do /opt/convoy-*/bin/convoy $tool --version; done'
  inside tarball 'apt-get update -qq && apt-get install -y -qq --no-install-recommends openmpi-bin'
  inside tarball 'PATH=$(echo /opt/convoy-*/bin):$PATH main-job'
}
