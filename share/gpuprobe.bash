# Completion for bash, and for zsh after `autoload bashcompinit && bashcompinit`. The words come from
# --help, so they are those of the installed version.
_gpuprobe() {
    local word=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") words=
    [[ ${command[0]} == *-dump ]] || command+=("${COMP_WORDS[1]}")
    if [[ ${command[0]} != *-dump && $COMP_CWORD -eq 1 ]]; then
        words=$("${command[0]}" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
        words=$("${command[@]}" --help 2>/dev/null | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')
    elif [[ ${command[1]:-} == ctl && $COMP_CWORD -eq 3 ]]; then
        words="start stop snapshot status"
    fi
    COMPREPLY=()
    while read -r word; do
        COMPREPLY+=("$word")
    done < <(compgen -W "$words" -- "$word")
}
complete -o default -F _gpuprobe gpuprobe gpuprobe-dump
