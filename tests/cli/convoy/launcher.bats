#!/usr/bin/env bats
# The launcher, and the options that every tool has.

load ../helpers/fixtures

@test "convoy --help names every tool, and without a tool is a usage error" {
  succeeds convoy --help
  says_nothing
  for tool in "${TOOLS[@]}"; do [[ $output == *$'\n'"  $tool "* ]]; done

  exits 2 convoy
  [ -z "$output" ]
  says '^Usage: convoy TOOL'
}

@test "convoy suggests the tool that was meant" {
  refuses 2 '"trian" is not a tool' convoy trian
  says 'did you mean train'
}

@test "convoy --exec-path prints the folder of the tools" {
  succeeds convoy --exec-path
  for tool in "${TOOLS[@]}"; do [ -x "$output/$tool" ]; done
}

@test "every tool has the launcher's version, and help with examples" {
  version=$(convoy --version)
  [[ $version =~ ^convoy\ [0-9]+\.[0-9]+\.[0-9]+\ \(cpu(,\ cuda(,\ nccl)?)?\)$ ]]
  for tool in "${TOOLS[@]}"; do
    succeeds convoy "$tool" --version
    [ "$output" = "convoy $tool ${version#convoy }" ]
    succeeds convoy "$tool" -h
    says_nothing
    [[ $output == *Examples:*"convoy $tool "* ]]
    [ "$output" = "$(convoy help "$tool")" ]
  done
}

@test "--list-options gives each option's value, choices and help" {
  succeeds convoy train --list-options
  grep -qxP -- '--optimizer\tsgd\|adam\|adamw\tsgd adam adamw\t.+' <<<"$output"
  grep -qxP -- '--data\tDATASET\.\.\.\t-\t.+' <<<"$output"
  grep -qxP -- '-q\t-\t-\t.+' <<<"$output"
  for tool in "${TOOLS[@]}"; do
    diff <(flags_of "$tool") <(convoy "$tool" --help | grep -oP '^ {2,10}\K(-[a-z], *)?--[a-z0-9_-]+' | tr -d ' ' | tr , '\n' | sort)
  done
}
