#!/usr/bin/env bats
# `convoy help`, and the width of every tool's --help.
# shellcheck disable=SC2154,SC2016  # `run` sets output; backquotes and $ are meant as they are

load ../helpers/fixtures

# pages SECTION: the names in man/, without "convoy-".
pages() {
  find "$REPO/man" -name "convoy-*.$1.md" -printf '%f\n' | sed -E 's/^convoy-|\.[17]\.md$//g' | sort
}

# Fails, and prints the lines, if stdin has any of over 100 columns.
fits() {
  ! LC_ALL=C.UTF-8 grep -E '^.{101}'
}

# Puts a `man` that prints its arguments in the folder mock.
mock_man() {
  mkdir mock
  printf '#!/bin/sh\necho "$@"\n' >mock/man
  chmod +x mock/man
}

@test "every line of every --help, and of convoy help, fits in 100 columns" {
  for tool in '' "${TOOLS[@]}"; do
    succeeds convoy help ${tool:+"$tool"}
    [[ $output == *Usage:* ]]
    fits <<<"$output"
  done
}

@test "wrapping loses nothing of an option's choices or help" {
  for tool in "${TOOLS[@]}"; do
    help=$(convoy "$tool" --help | tr -d ' \n')
    while IFS=$'\t' read -r flag value _ text; do
      echo "$tool $flag"
      [[ $help == *"${value#-}${text// /}"* ]]
    done < <(convoy "$tool" --list-options)
  done
}

@test "convoy help lists each tool and topic in man/, and each topic's summary" {
  succeeds convoy help
  says_nothing
  diff <(sed -n '/^Tools:/,/^$/p' <<<"$output" | awk '/^ / { print $1 }' | sort) <(pages 1)
  diff <(sed -n '/^Topics:/,/^$/p' <<<"$output" | awk '/^ / { print $1 }' | sort) <(pages 7)
  listing=$(tr -s ' \n' ' ' <<<"${output,,}")
  for name in $(pages 7); do
    line=$(sed -n 3p "$REPO/man/convoy-$name.7.md")
    line=${line,,}
    echo "$line"
    [[ $listing == *" $name ${line#* - } "* ]]
  done
  [ "$(convoy help --help)" = "$output" ]
}

@test "convoy help shows each page with man" {
  command -v man || skip "man is not installed"
  [ -f "$CONVOY_BIN/../man/convoy.1" ] || skip "this build had nothing to make man pages with"
  for page in "$REPO"/man/*.[17].md; do
    name=$(basename "${page%.?.md}")
    MANWIDTH=100 succeeds convoy help "$name"
    [[ $output == *$'\nNAME\n'*" $name "* && $output != *'# NAME'* ]]
  done
}

@test "without man, convoy help prints each page's Markdown" {
  for page in "$REPO"/man/*.[17].md; do
    PATH=/absent "$CONVOY_BIN/convoy" help "$(basename "${page%.?.md}")" | cmp - "$page"
  done
  for topic in $(pages 7); do
    PATH=/absent "$CONVOY_BIN/convoy" help "$topic" | cmp - "$REPO/man/convoy-$topic.7.md"
  done
  fails 1 'No space left' bash -c 'PATH=/absent "$0" help library >/dev/full' "$CONVOY_BIN/convoy"
}

@test "an install that has been moved shows its own pages, as Markdown if it has no man pages" {
  [ -f "$CONVOY_BIN/../cmake_install.cmake" ] || skip "the tools are not in a CMake build folder"
  for part in man tools; do cmake -DCMAKE_INSTALL_PREFIX="$PWD/first" -P "$CONVOY_BIN/../$part/cmake_install.cmake"; done
  mv first 'moved here'
  page="$(pwd -P)/moved here/share/convoy/manual/convoy-tables.7"
  mock_man
  [ "$('moved here/bin/convoy' help)" = "$(convoy help)" ]
  if [ -f "$CONVOY_BIN/../man/convoy.1" ]; then
    [ "$(PATH=$PWD/mock 'moved here/bin/convoy' help tables)" = "-l $page" ]
    rm "$page"
  fi
  PATH=$PWD/mock 'moved here/bin/convoy' help tables | cmp - "$REPO/man/convoy-tables.7.md"
}

@test "a launcher without its manual lists the tools, and names the page that is missing" {
  mkdir -p alone/bin
  cp "$CONVOY_BIN/convoy" alone/bin
  succeeds alone/bin/convoy help
  [[ $output == *$'\n  train '* ]]
  fails 1 'convoy-train.1.md' alone/bin/convoy help convoy-train
}

@test "convoy help suggests the tool or topic that was meant" {
  refuses 2 '"tabels" is not a tool or a topic' convoy help tabels
  says 'did you mean tables'
  refuses 2 '"trian" is not a tool or a topic' convoy help trian
  says 'did you mean train'
  for word in zzzzzz '' ../README; do
    refuses 2 'is not a tool or a topic' convoy help "$word"
    says 'convoy help. lists the tools and the topics'
  done
}

@test "Bash completes the tools and the topics after help" {
  succeeds bash -c 'source "$0"; COMP_WORDS=(convoy help "") COMP_CWORD=2; _convoy; printf "%s\n" "${COMPREPLY[@]}"' \
    "$REPO/completions/convoy.bash"
  diff <(sort <<<"$output") <(sort <(pages 1) <(pages 7))
}

@test "Zsh completes the tools and the topics after help" {
  command -v zsh || skip "zsh is not installed"
  succeeds timeout 60 zsh -f "$REPO/tests/cli/helpers/press_tab.zsh" "$REPO/completions" 'convoy help '
  diff <(sort -u <<<"$output") <(sort <(pages 1) <(pages 7))
}
