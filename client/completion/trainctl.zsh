#compdef trainctl
# Completes trainctl in zsh, after compinit: source <(trainctl completions zsh)
# trainctl itself names the candidates. They are never expanded, since a job's name may be any text.

_trainctl() {
  local -a lines values keys
  local program=${${(Q)words[1]}/#\~\//$HOME/} line word description
  whence -p -- "$program" >/dev/null || program=trainctl
  lines=("${(@f)$(command "$program" __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")

  case $lines[1] in
    files)
      compset -P 1 '--[a-z-]##='
      _files
      ;;
    command)
      # What follows `--` in submit, run and check is completed as a command line of its own.
      local dashes=${words[(i)--]}
      shift $dashes words
      (( CURRENT -= dashes ))
      _normal
      ;;
    words)
      for line in "${(@)lines[2,-1]}"; do
        word=${line%%$'\t'*} description=${line#*$'\t'}
        line=${${word//\\/\\\\}//:/\\:}${description:+:${description//\\/\\\\}}
        if [[ $word == *= ]]; then keys+=("$line"); else values+=("$line"); fi
      done
      _describe trainctl values -- keys -S ''
      ;;
    *) return 1 ;;
  esac
}

if [[ $funcstack[1] == _trainctl ]]; then
  _trainctl "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }
  compdef _trainctl trainctl
fi
