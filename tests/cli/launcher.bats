#!/usr/bin/env bats
# The launcher, the install, and the manual.

load fixtures

TOOLS=(shard train eval merge-weights allreduce-bench inspect export-onnx submit sweep work plot)

flags_in_help() {
  convoy "$1" --help | grep -oE '^  -[^ ]+' | tr -d ' ' | tr , '\n' | sort
}

# The flags that have an entry: a line that starts with one, before a line that starts with a colon.
flags_in_pages() {
  grep -h -B1 '^: ' "$@" | grep -oE '(^|, )`--?[a-z][a-z_-]*' | tr -d '`, ' | sort
}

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

@test "each tool's help and man page list the same flags" {
  for tool in "${TOOLS[@]}"; do
    echo "$tool: < is only in the help, > only in the manual"
    [[ $(flags_in_help "$tool") == *--json* ]]
    diff <(flags_in_help "$tool") <(flags_in_pages "$REPO/man/convoy.1.md" "$REPO/man/convoy-$tool.1.md")
  done
}

@test "the manual's network file trains, with tensors named after its layers" {
  sed -n '/^    # One residual block/,/^$/p' "$REPO/man/convoy-models.7.md" >manual.txtpb
  succeeds convoy train --data images --model manual.txtpb --steps 1 -o out
  succeeds convoy inspect out/model.safetensors --json
  holds '[.tensors[].name | split(".")[0]] | unique == ["conv", "fc", "norm", "stem"]'
}

@test "an install puts only the launcher in bin, and it finds the tools" {
  [ -f "$CONVOY_BIN/../cmake_install.cmake" ] || skip "the tools are not in a CMake build folder"
  succeeds cmake --install "$CONVOY_BIN/.." --prefix "$PWD/prefix"
  lists prefix/bin convoy

  succeeds prefix/bin/convoy --exec-path
  [[ $output == "$(pwd -P)/prefix/"* ]]
  mapfile -t modules < <(find "$CONVOY_BIN" -name 'libconvoy-*.so' -printf '%f\n')
  lists "$output" "${TOOLS[@]}" "${modules[@]}"
  succeeds prefix/bin/convoy eval run --data val --json
  holds '.samples == 150'
}
