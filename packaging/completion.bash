# Bash completion for regul and reguld. It reads commands, options and their values from --help.
# shellcheck shell=bash

_regul_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

# Prints what the help shows as the value of an option: "a|b|c", a word such as FILE, or nothing.
_regul_value() {
    local help=$1 option=$2 value
    [[ $option =~ ^--?[a-z0-9-]+$ ]] || return 0
    local row=$'\n'" +(-[a-z0-9-]+, )?$option(, -[a-z-]+)?[ =]([^ "$'\n'"]+)([^"$'\n'"]*)"
    local usage="[[ ]${option}[ =]([A-Z]+|[a-z]+(\|[a-z]+)+)[] ]" list=': ([a-z]+(, [a-z]+)* or [a-z]+)$'
    if [[ $help =~ $row ]]; then
        value=${BASH_REMATCH[3]}
        [[ ${BASH_REMATCH[4]} =~ $list ]] && value=${BASH_REMATCH[1]// or /|}
        echo "${value//, /|}"
    elif [[ ! $help =~ $'\n'\ +(-[a-z0-9-]+,\ )?$option([\ ,]|$) && ${help%%$'\n'*} =~ $usage ]]; then
        echo "${BASH_REMATCH[1]}"
    fi
}

# Prints the options in the usage lines and in the first column. The other text may mention another command's.
_regul_options() {
    sed -nE '/^(Usage:| {6}) regul/p; /^ +-/ { s/^ +//; s/  .*//; p; }' <<<"$1" |
        grep -oE '(^|[[ |])--?[a-z0-9][a-z0-9-]*' | tr -d '[ |' | sort -u
}

# 'regul top' checks that a daemon runs. If none does, 'regul jobs' would start one, and its jobs with it.
_regul_job_numbers() {
    "$1" top --once >/dev/null 2>&1 && "$1" jobs 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }'
}

_regul_complete_value() {
    local value=$1 word=$2 program=$3 choices='^[a-z0-9]+(\|[a-z0-9]+)+$'
    if [[ $value =~ $choices ]]; then
        _regul_offer -W "${value//|/ }" -- "$word"
        return
    fi
    case $value in
    ID*) _regul_offer -W "$(_regul_job_numbers "$program")" -- "$word" ;;
    COMMAND | CMD) _regul_offer -c -- "$word" ;;
    *FILE* | *DIR* | *PATH*) compopt -o default 2>/dev/null ;;
    esac
}

# Completes the words from this index on as a command line of their own.
_regul_complete_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        _regul_offer -c -- "${COMP_WORDS[COMP_CWORD]}"
    else
        compopt -o default 2>/dev/null
    fi
}

_regul_complete_arguments() {
    local program=$1 help=$2 index=$3 word=${COMP_WORDS[COMP_CWORD]} value
    local usage=${help%%$'\n'*} starts_command='(PROGRAM|COMMAND|CMD)'
    while ((index < COMP_CWORD)); do
        if [[ $usage =~ $starts_command && ${COMP_WORDS[index]} != -[!-]* && ${COMP_WORDS[index]} != --?* ]]; then
            [[ ${COMP_WORDS[index]} == -- ]] && ((index++))
            _regul_complete_command "$index"
            return
        fi
        value=$(_regul_value "$help" "${COMP_WORDS[index]}")
        index=$((index + 1))
        [[ $value ]] || continue
        # Bash splits --option=value into three words.
        [[ ${COMP_WORDS[index]} == = ]] && ((index++ == COMP_CWORD)) && word=
        if ((index++ >= COMP_CWORD)); then
            _regul_complete_value "$value" "$word" "$program"
            return
        fi
    done
    if [[ $word == -* ]]; then
        _regul_offer -W "$(_regul_options "$help"$'\n  --help')" -- "$word"
    elif [[ $usage =~ $starts_command ]]; then
        _regul_complete_command "$index"
    elif [[ $usage =~ [[\ ](ID|DIR|FILE) ]]; then
        _regul_complete_value "${BASH_REMATCH[1]}" "$word" "$program"
    fi
}

_regul() {
    local program=${1/#\~\//$HOME/} commands
    COMPREPLY=()
    if [[ $program == *reguld ]]; then
        _regul_complete_arguments "$program" "$("$program" --help 2>/dev/null)" 1
        return
    fi
    commands=$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
    if ((COMP_CWORD == 1)); then
        _regul_offer -W "$commands --help --version" -- "${COMP_WORDS[1]}"
    elif grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
        _regul_complete_arguments "$program" "$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)" 2
    fi
}

complete -F _regul regul reguld
