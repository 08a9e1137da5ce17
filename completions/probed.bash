# shellcheck shell=bash
# Completion for probed. It needs the bash-completion package.

_probed() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return

    local choices=() choice before=${cur%"${cur##*,}"}
    case $prev in
    --run-dir | --state-dir | --sysfs | --procfs) _filedir -d ;;
    --worker | --record | --save) _filedir ;;
    --probes) choices=("$before"{cpu,memory,matrix,gpu,instructions}) ;;
    --gpu-api) choices=(cuda metal vulkan opencl) ;;
    --sweep) choices=(amx sme) ;;
    --settle | --poll-interval | --min-interval | --deadline | --keep-* | --sweep-*) ;;
    *)
        choices=(--run-dir --state-dir --probes --once --gpu-api --gpu-software --sysfs
            --poll-interval --min-interval --deadline --worker --sweep --sweep-modes --sweep-time
            --sweep-threads --keep-days --keep-mib --settle --record --save --all-cpus --procfs --help
            --version)
        ;;
    esac
    for choice in "${choices[@]}"; do
        [[ $choice != "$cur"* ]] || COMPREPLY+=("$choice")
    done
}

complete -F _probed probed
