# Completes trainctl in fish: trainctl completions fish | source
# trainctl itself names the candidates. They are never expanded, since a job's name may be any text.

function __trainctl_ask
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    command -q -- $program; or set program trainctl
    command -q -- $program; or return
    set -g __trainctl_answer (command $program __complete $words "$typed" 2>/dev/null)
    test "$__trainctl_answer[1]" = files
end

function __trainctl_candidates
    __trainctl_ask
    switch "$__trainctl_answer[1]"
        case words
            string join \n -- $__trainctl_answer[2..]
        case command
            # What follows `--` in submit, run and check is completed as a command line of its own.
            set -l words (commandline -opc)
            set -e words[1..(contains -i -- -- $words)]
            set -l typed (commandline -ct)
            complete -C (string join ' ' -- (string escape -- $words) "$typed")
    end
end

complete -c trainctl -e
complete -c trainctl --no-files --keep-order --arguments '(__trainctl_candidates)'
complete -c trainctl --condition __trainctl_ask --force-files
