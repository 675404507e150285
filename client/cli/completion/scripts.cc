#include "client/cli/completion/scripts.h"

#include "absl/strings/str_cat.h"

namespace kdyno {
namespace {

// In each, KDYNO_NO_BUILD keeps a checkout's ./kdyno from building while the user waits.

constexpr char kBash[] = R"sh(_kdyno() {
  # Bash also splits words at : and =, so join again what no blank parts.
  local line=${COMP_LINE:0:COMP_POINT} part words=()
  for part in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ $line == [[:space:]]* || ${#words[@]} == 0 ]]; then words+=(""); fi
    line=${line#"${line%%[![:space:]]*}"}
    words[${#words[@]} - 1]+=${line:0:${#part}}
    line=${line:${#part}}
  done
  local typed=${words[${#words[@]} - 1]#[\"\']} word
  local kept=${typed%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    case $word in
      :files) compopt -o default ;;
      :folders) compopt -o dirnames ;;
      *) COMPREPLY+=("${word#"$kept"}") ;;
    esac
    if [[ $word == *[:=] ]]; then compopt -o nospace; fi
  done < <(KDYNO_NO_BUILD=1 "${1/#\~/$HOME}" __complete "${words[@]:1:${#words[@]}-2}" "$typed" 2>/dev/null)
}
complete -F _kdyno kdyno
)sh";

constexpr char kZsh[] = R"sh(#compdef kdyno
_kdyno() {
  local line word entry
  local -a whole open
  for line in ${(f)"$(KDYNO_NO_BUILD=1 ${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    case $line in
      :files) compset -P 1 '--*='; _files; return ;;
      :folders) compset -P 1 '--*='; _files -/; return ;;
    esac
    word=${line%%$'\t'*}
    entry=${word//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}
    if [[ $word == *[:=] ]]; then open+=("$entry"); else whole+=("$entry"); fi
  done
  _describe kdyno whole -- open -S ''
}
if [[ $funcstack[1] == _kdyno ]]; then
  _kdyno "$@"
else
  (($+functions[compdef])) || { autoload -Uz compinit && compinit; }
  compdef _kdyno kdyno
fi
)sh";

constexpr char kFish[] = R"sh(function __kdyno_complete
    set -lx KDYNO_NO_BUILD 1
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l lines ($program __complete $words[2..] (string trim -l -c "'\"" -- "$typed") 2>/dev/null)
    switch "$lines[1]"
        case :files
            complete -C "__kdyno_any_file $typed"
        case :folders
            complete -C "__kdyno_any_file $typed" | string match -e -r '/$'
        case '*'
            string join -- \n $lines
    end
end
complete -c kdyno -f -a '(__kdyno_complete)'
)sh";

}  // namespace

absl::StatusOr<std::string_view> CompletionScript(std::string_view shell) {
  if (shell == "bash") return kBash;
  if (shell == "zsh") return kZsh;
  if (shell == "fish") return kFish;
  return absl::InvalidArgumentError(
      absl::StrCat("there is no completion for '", shell, "': give bash, zsh or fish"));
}

}  // namespace kdyno
