
# The function above offers options where a spec or a folder belongs. Given nothing, bash offers paths.
_kernsmith_with_paths() {
    _kernsmith "$@"
    if [[ $2 != -* ]]; then
        local word words=("${COMPREPLY[@]}")
        COMPREPLY=()
        for word in "${words[@]}"; do
            [[ $word == -* ]] || COMPREPLY+=("$word")
        done
    fi
}
complete -F _kernsmith_with_paths -o bashdefault -o default kernsmith
