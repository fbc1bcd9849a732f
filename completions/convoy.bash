# Bash completion for convoy. It asks the tools for their options, so it knows those of whichever convoy is on PATH.

# Prints the tool whose options are being typed: the first word, or the one after the -- of submit and sweep.
# `help` counts as a tool: its --list-options gives the tools and the topics.
_convoy_tool() {
  local index tool_index=1
  for ((index = 2; index < COMP_CWORD; ++index)); do
    if [[ ${COMP_WORDS[index]} == -- && ${COMP_WORDS[tool_index]} =~ ^(submit|sweep)$ ]]; then tool_index=$((index + 1)); fi
  done
  if ((tool_index < COMP_CWORD)); then echo "${COMP_WORDS[tool_index]}"; fi
}

_convoy() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} tool flag value choices takes_files='' words=()
  # Bash makes three words of --flag=value.
  if [[ $word == = ]]; then word=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  tool=$(_convoy_tool)

  COMPREPLY=()
  while IFS=$'\t' read -r flag value choices _; do
    if [[ $flag == "$previous" && $value != - ]]; then
      words=()
      if [[ $choices != - ]]; then read -ra words <<<"$choices"; fi
      if [[ $value =~ ^(MODEL|NETWORK)$ ]]; then takes_files=1; fi
      break
    fi
    # Without a dash, a tool's argument is a file, which Bash completes when we offer nothing.
    if [[ $word == -* || $flag != -* ]]; then words+=("$flag"); fi
  done < <("${COMP_WORDS[0]/#\~/$HOME}" ${tool:+"$tool"} --list-options 2>/dev/null)
  mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$word")
  if [[ -n $takes_files ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
  fi
}

complete -o default -F _convoy convoy
