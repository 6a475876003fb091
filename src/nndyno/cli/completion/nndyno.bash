# shellcheck shell=bash
_nndyno() {
  # Bash ends a word at = and : too, and nndyno completes whole words.
  local line=${COMP_LINE:0:COMP_POINT} words
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  COMPREPLY=()
  [[ ${words[-1]} == *[=:]* ]] || mapfile -t COMPREPLY < <("$1" completion --next -- "${words[@]:1}" | cut -f1)
}
complete -o default -F _nndyno nndyno
