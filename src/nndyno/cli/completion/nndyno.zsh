#compdef nndyno
_nndyno() {
  local -a found=(${(f)"$(${words[1]} completion --next -- "${(@)words[2,CURRENT]}")"})
  found=(${found//:/\\:})
  found=(${found/$'\t'/:})
  if (($#found)); then _describe nndyno found; else _files; fi
}
# Loaded from fpath, this file is the function's first call. Sourced, it only defines it.
if [[ $funcstack[1] == _nndyno ]]; then _nndyno "$@"; else compdef _nndyno nndyno; fi
