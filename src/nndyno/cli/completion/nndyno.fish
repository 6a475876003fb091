function __nndyno_next
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    $words[1] completion --next -- $words[2..] "$current"
end
complete -c nndyno -n '__nndyno_next | string length -q' -f -a '(__nndyno_next)'
