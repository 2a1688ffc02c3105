# shellcheck shell=bash
_pbspin() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} index choices
    local valued='^(-[ntc]|=|--(ranks|threads|cores-per-rank|cpus|exclude|topology|mpi|mem|timeout))$'

    # From the launcher on, the line is the launcher's to complete.
    for ((index = 1; index <= COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} != [-=]* && ! ${COMP_WORDS[index - 1]} =~ $valued ]]; then
            declare -F _command_offset >/dev/null && _command_offset "$index"
            return
        fi
    done

    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=
    case $previous in
    --mpi) choices='intel intel4 openmpi mpich mvapich pals mpt' ;;
    --mem) choices='bind interleave' ;;
    --cpus) choices=all ;;
    -t | --threads) choices=auto ;;
    *)
        if [[ $previous == --env && $current != -* ]]; then
            choices='sh csh'
        elif [[ ! $previous =~ $valued ]]; then
            choices=$("$1" --help | grep -oE -- '--[a-z-]+' | sort -u)
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _pbspin pbspin
