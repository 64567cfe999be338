# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# bash completion for hytrace, which finds the candidates itself: see user/cli/complete.h.
# Names are hostile, so nothing here is given to eval or to `compgen -W`.

# Splits the line up to the cursor into the caller's `words`, without their quotes. COMP_WORDS will
# not do, since it is also cut at each : and =. Sets `quote` to one that is still open, and `fixed` to
# the length of the last word's start that readline will not replace.
_hytrace_split() {
	local line=${COMP_LINE:0:COMP_POINT} word='' begun='' char i

	for ((i = 0; i < ${#line}; i++)); do
		char=${line:i:1}
		if [[ $char == "$quote" ]]; then
			quote='' fixed=$unquoted
		elif [[ $char == \\ && $quote != \' ]]; then
			i=$((i + 1))
			word+=${line:i:1}
		elif [[ $quote ]]; then
			word+=$char
		elif [[ $char == [\'\"] ]]; then
			quote=$char fixed=${#word}
		elif [[ $char == [[:space:]] ]]; then
			[[ $word == \~/* ]] && word=$HOME${word:1}
			[[ $begun ]] && words+=("$word")
			word='' begun='' fixed=0 unquoted=0
			continue
		else
			word+=$char
			[[ $char == [:=] && $COMP_WORDBREAKS == *"$char"* ]] && fixed=${#word} unquoted=${#word}
		fi
		begun=1
	done
	words+=("$word")
}

# usage: _hytrace_paths KIND HEAD TYPED
_hytrace_paths() {
	local path

	compopt -o filenames 2>/dev/null
	while IFS= read -r path; do
		path=$2$path
		COMPREPLY+=("${path:fixed}")
	done < <(
		case $1 in
		files) compgen -f -- "$3" ;;
		directories) compgen -d -- "$3" ;;
		recordings) compgen -o plusdirs -f -X '!*.data*' -- "$3" ;;
		esac
	)
}

# usage: _hytrace_words HEAD LINE...
_hytrace_words() {
	local head=$1 line word

	shift
	for line; do
		word=$head${line%%$'\t'*}
		[[ $word == *[:/] ]] && compopt -o nospace 2>/dev/null
		word=${word:fixed}
		if [[ ${COMP_TYPE-} == 63 && $# -gt 1 && $line == [0-9]*$'\t'?* ]]; then
			# This is only listed, and never put on the line.
			word="${line%%$'\t'*} (${line#*$'\t'})"
		elif [[ $word != *[^[:alnum:]_,:=./-]* ]]; then
			:
		elif [[ ! $quote ]]; then
			printf -v word %q "$word"
		elif [[ $word == *[\'\"\$\`\\!]* ]]; then
			continue
		fi
		COMPREPLY+=("$word")
	done
}

# usage: _hytrace_command INDEX, of the word that starts the traced command line
_hytrace_command() {
	local i

	if declare -F _command_offset >/dev/null; then
		for ((i = 1; i <= COMP_CWORD; i++)); do
			if [[ ${COMP_WORDS[i]} == "${words[$1]}" && ${COMP_WORDS[i - 1]} == *"${words[$1 - 1]##*[:=]}"* ]]; then
				_command_offset "$i"
				return
			fi
		done
	fi
	if (($1 == ${#words[@]} - 1)); then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -c -- "${words[-1]}")
	else
		compopt -o default 2>/dev/null
	fi
}

_hytrace() {
	local words=() answer=() quote='' fixed=0 unquoted=0 kind number

	COMPREPLY=()
	_hytrace_split
	mapfile -t answer < <(command "${words[0]}" --complete "${words[@]:1}" 2>/dev/null)
	[[ ${answer[0]-} =~ ^([a-z]+)\ ([0-9]+)$ ]] || return 0
	kind=${BASH_REMATCH[1]} number=${BASH_REMATCH[2]}
	case $kind in
	command) _hytrace_command $((number + 1)) ;;
	words) _hytrace_words "${words[-1]:0:number}" "${answer[@]:1}" ;;
	*) _hytrace_paths "$kind" "${words[-1]:0:number}" "${words[-1]:number}" ;;
	esac
}

complete -F _hytrace hytrace
