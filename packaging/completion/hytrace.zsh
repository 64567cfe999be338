#compdef hytrace
# SPDX-License-Identifier: GPL-2.0-or-later
# zsh completion for hytrace, which finds the candidates itself: see user/cli/complete.h.

local -a before answer spaced spaced_shown joined joined_shown expl
local kind line word shown
local -i number width=0 result=1

before=("${(@Q)words[1,CURRENT-1]}")
before=("${(@)before/#\~\//$HOME/}")
answer=(${(f)"$(command "$before[1]" --complete "${(@)before[2,-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
[[ $answer[1] == [a-z]##' '<-> ]] || return 1
kind=${answer[1]% *} number=${answer[1]#* }
shift answer

if [[ $kind == command ]]; then
	shift $((number + 1)) words
	((CURRENT -= number + 1))
	_normal
	return
fi

# What is kept ends at a comma, or else is only a flag, and so has no quotes that would count.
if [[ ${${(Q)PREFIX}[number]} == , ]]; then
	compset -P '*,'
else
	compset -p $number
fi

case $kind in
files) _files ;;
directories) _files -/ ;;
recordings) _files -g '*.data*(-.)' ;;
words)
	for line in $answer; do
		word=${line%%$'\t'*}
		(($#word > width)) && width=$#word
	done
	for line in $answer; do
		word=${line%%$'\t'*} shown=${line#*$'\t'}
		shown=${(r:width:)word}${shown:+  -- $shown}
		if [[ $word == *[:/] ]]; then
			joined+=("$word") joined_shown+=("${shown[1,COLUMNS-1]}")
		else
			spaced+=("$word") spaced_shown+=("${shown[1,COLUMNS-1]}")
		fi
	done
	_description values expl value
	compadd "$expl[@]" -l -d spaced_shown -a spaced && result=0
	compadd "$expl[@]" -l -S '' -d joined_shown -a joined && result=0
	return result
	;;
esac
