# shellcheck shell=bash
# Kills a sweep again and again, for the quick suite and the slow one.

# sweep_survives_kills KILLS OPTION...: each kill is of the sweep alone, or with its trials, at a seeded moment.
sweep_survives_kills() {
  local search=(--param lr=1e-3..1:log --param batch-size=5..40 --trials 12 -q "${@:2}")
  local train=(-- train --data rows --val val --model mlp:8 --epochs 9 --keep 0 --threads 1 --checkpoint-every 0.005s)
  local kills=0 window_ms=200 sweep trial before
  rig_tasks ''
  convoy sweep -o whole "${search[@]}" "${train[@]}"
  RANDOM=1
  while ((kills < $1)); do
    rm -rf out
    : >calls
    : >settled
    while true; do
      setsid rigged/sweep -o out --resume "${search[@]}" "${train[@]}" >/dev/null 3>&- &
      sweep=$!
      # Each try starts with dry runs, whose time depends on the machine.
      if ((RANDOM % 8 > 0)); then until [[ -s calls ]] || ! kill -0 "$sweep" 2>/dev/null; do sleep 0.01; done; fi
      nap $((RANDOM % window_ms))
      kill -KILL -- "$( ((RANDOM % 2)) && echo -)$sweep" 2>/dev/null || true
      if wait "$sweep" 2>/dev/null; then break; fi
      kills=$((kills + 1))
      [[ -z $(comm -12 <(sort -u calls) <(sort -u settled)) ]]
      : >calls
      before=$(sort -u settled)
      for trial in out/trial-*/trial.json; do
        if grep -qsE '"state": "(finished|dropped)"' "$trial"; then basename "${trial%/*}" >>settled; fi
      done
      # On a slow machine, a fixed window could end before any trial had started, for ever.
      if [[ $(sort -u settled) == "$before" ]]; then ((window_ms += 50)); else ((window_ms = 100 + window_ms / 2)); fi
    done
    [[ -z $(comm -12 <(sort -u calls) <(sort -u settled)) ]]
    same_sweeps whole out
  done
}
