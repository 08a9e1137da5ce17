# shellcheck shell=bash
# Completion for probectl. It needs the bash-completion package.

_probectl_offer() {
    local word
    for word; do
        [[ $word != "$cur"* ]] || COMPREPLY+=("$word")
    done
}

# From the daemon or profile that the line names. Keys hold nothing that a shell would expand.
_probectl_keys() {
    local key _ program=${words[0]/#\~\//$HOME/}
    while read -r key _; do
        [[ $key == *[!a-z0-9_.:]* ]] || _probectl_offer "$key"
    done < <("$program" get '*' "${source[@]}" 2>/dev/null)
}

_probectl_options() {
    local daemon=(--wait --settled --timeout --run-dir)
    local file=("${daemon[@]}" --profile)
    case $command in
    '') _probectl_offer --version ;;
    status | get | fingerprint | show | diff) _probectl_offer --json "${file[@]}" ;;
    instructions) _probectl_offer --json "${file[@]}" --csv --kind ;;
    predict) _probectl_offer --json "${file[@]}" --hex --function --kind ;;
    explain) _probectl_offer --json "${file[@]}" --kind ;;
    time) _probectl_offer --json --hex --function --kind --timeout --run-dir ;;
    measure | watch) _probectl_offer --json "${daemon[@]}" ;;
    history) _probectl_offer --json "${daemon[@]}" --limit ;;
    roofline)
        _probectl_offer --json "${file[@]}" --flops --bytes --working-set --type --threads \
            --device --host-to-device --device-to-host
        ;;
    export) _probectl_offer "${file[@]}" --output --compiler --plugin --long-loops ;;
    report | save) _probectl_offer "${file[@]}" ;;
    verify) _probectl_offer --json ;;
    esac
    _probectl_offer --help
}

_probectl_argument() {
    case $command:$given in
    :0)
        _probectl_offer status get show measure history watch roofline export report save verify \
            diff fingerprint instructions predict time explain
        ;;
    get:* | fingerprint:* | history:0) _probectl_keys ;;
    show:0) _probectl_offer cpu memory matrix gpu advice ;;
    measure:*) _probectl_offer cpu memory matrix gpu instructions ;;
    export:0) _probectl_offer json csv env c-header gcc clang glibc prometheus ;;
    explain:0) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
    explain:* | predict:0 | time:0 | report:0 | save:0 | verify:0 | diff:[01]) _filedir ;;
    esac
}

_probectl() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s -n : || return

    local command='' given=0 source=() i word value
    for ((i = 1; i < cword; i++)); do
        word=${words[i]}
        case $word in
        -- | --json | --csv | --hex | --wait | --settled | --plugin | --long-loops | --help | --version | -h) continue ;;
        --*=*) value=${word#*=} word=${word%%=*} ;;
        --*) value=${words[++i]} ;;
        *)
            if [[ $command ]]; then given=$((given + 1)); else command=$word; fi
            continue
            ;;
        esac
        case $word in --profile | --run-dir) source+=("$word" "${value/#\~\//$HOME/}") ;; esac
    done

    case $prev in
    --profile | --output) _filedir ;;
    --run-dir) _filedir -d ;;
    --compiler) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
    --type) _probectl_offer f32 f64 f16 bf16 i8 i32 f16_f32 bf16_f32 i8_i32 ;;
    --device) _probectl_offer cpu gpu ;;
    --timeout | --function) ;;
    --limit | --flops | --bytes | --working-set | --threads | --host-to-device | --device-to-host) ;;
    *) if [[ $cur == -* ]]; then _probectl_options; else _probectl_argument; fi ;;
    esac
    __ltrim_colon_completions "$cur"
}

complete -F _probectl probectl
