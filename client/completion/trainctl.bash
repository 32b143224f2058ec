# shellcheck shell=bash
# Completes trainctl in bash: source <(trainctl completions bash)
# trainctl itself names the candidates. They are never expanded, since a job's name may be any text.

# Splits the line as bash would, but runs nothing. Sets `words`; `quote`, if one is open; and `kept`, the beginning of
# the last word, which readline does not replace.
_trainctl_split() {
  local line=$1 word='' begun='' before_quote='' char i
  for ((i = 0; i < ${#line}; i++)); do
    char=${line:i:1}
    if [[ $char == \\ && ( -z $quote || ( $quote == \" && ${line:i+1:1} == [\\\"\$\`] ) ) ]]; then
      i=$((i + 1)) word+=${line:i:1}
    elif [[ -n $quote ]]; then
      if [[ $char == "$quote" ]]; then quote=''; else word+=$char; fi
    elif [[ $char == [\"\'] ]]; then
      quote=$char before_quote=$word
    elif [[ $char == [[:space:]] ]]; then
      [[ -z $begun ]] || words+=("$word")
      word='' begun='' kept=''
      continue
    else
      word+=$char
      [[ $char != [=:] || $COMP_WORDBREAKS != *"$char"* ]] || kept=$word
    fi
    begun=yes
  done
  words+=("$word")
  [[ -z $quote ]] || kept=$before_quote
}

# Offers this text, in a form that stays text where it is put.
_trainctl_offer() {
  local text=$1 quoted='' char i
  [[ -n $quote || -z $text ]] || printf -v quoted %q "$text"
  for ((i = 0; ${#quote} && i < ${#text}; i++)); do
    char=${text:i:1}
    case $quote$char in
      \'\' | \"!) quoted+=$quote\\$char$quote ;;
      \"[\\\"\$\`]) quoted+=\\$char ;;
      *) quoted+=$char ;;
    esac
  done
  # Readline closes the quote, unless the text already ends with that character.
  [[ -z $quote || $quoted != *"$quote" ]] || quoted+=$quote
  COMPREPLY+=("$quoted")
}

_trainctl() {
  local words=() quote='' kept='' kind='' line word i
  if [[ -n ${COMP_LINE-} ]]; then line=${COMP_LINE:0:${COMP_POINT:-${#COMP_LINE}}}; else line=${COMP_WORDS[*]:0:COMP_CWORD+1}; fi
  _trainctl_split "$line"
  local typed=${words[${#words[@]} - 1]} program=${words[0]/#\~\//$HOME/}
  type -P -- "$program" >/dev/null || program=trainctl
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r line; do
      word=${line%%$'\t'*}
      [[ $word != "$typed"* ]] || _trainctl_offer "${word:${#kept}}"
    done
  } <<<"$(command "$program" __complete "${words[@]:1}" 2>/dev/null)"

  if [[ $kind == command ]] && declare -F _command_offset >/dev/null; then
    # What follows `--` in submit, run and check is completed as a command line of its own.
    for ((i = 1; i < COMP_CWORD; i++)); do [[ ${COMP_WORDS[i]} != -- ]] || break; done
    _command_offset $((i + 1))
  elif [[ $kind != files && $kind != command ]]; then
    compopt +o default 2>/dev/null
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
  fi
  return 0
}

complete -o default -F _trainctl trainctl
