# press_tab.zsh FUNCTIONS LINE: types LINE and a Tab into an interactive Zsh, and prints the matches.

if [[ -o interactive ]]; then
  fpath=($FUNCTIONS $fpath)
  autoload -U compinit && compinit -u -D
  # A call that only sorts its words into arrays adds no match.
  compadd() {
    local -a matches
    if [[ ${@[1,(i)(-|--)]} != *-[OAD]\ * ]]; then
      builtin compadd -O matches "$@"
      (($#matches)) && print -rl -- $matches >>$MATCHES
    fi
    builtin compadd "$@"
  }
  unsetopt auto_list  # a long list would wait for a key
  comppostfuncs=(exit)
  return
fi

export FUNCTIONS=$1 MATCHES=$(mktemp)
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "source ${(q)0}; echo re''ady"
zpty -r shell screen '*ready*'
zpty -w -n shell "$2"$'\t'
while zpty -r shell screen; do :; done
cat $MATCHES
rm $MATCHES
