// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/shell.h"

#define COMMON \
	"PS1='$ '; HISTFILE=; show() { printf 'word%s:' s; printf '<%s>' \"$@\"; printf '\\n'; }\n"

static const char zsh_setup[] =
	"bindkey -e; fpath=($PWD/functions $fpath); autoload -U compinit; compinit -u -D\n"
	"zle -C all complete-word _generic; bindkey '\\e*' all '\\e?' list-choices\n"
	"zstyle ':completion:all:*' completer _all_matches _complete\n"
	"zstyle ':completion:all:*' insert true\n";

struct process *shell_start(enum shell_kind kind)
{
	const char *dir = test_source("packaging/completion"), *setup;
	struct process *shell;

	if (kind == SHELL_ZSH) {
		run_ok("mkdir -p functions && cp %s/hytrace.zsh functions/_hytrace", dir);
		setup = test_format("%s%s", COMMON, zsh_setup);
	} else {
		setup = test_format(
			"%s%s. %s/hytrace.bash\n", COMMON,
			kind == SHELL_BASH ? "" : ". /usr/share/bash-completion/bash_completion\n",
			dir);
	}
	setup = test_format("%secho ready\n", setup);
	test_write_file(".zshrc", setup, strlen(setup));
	shell = process_start("env TERM=xterm SHELL=/bin/sh INPUTRC=/dev/null ZDOTDIR=$PWD "
			      "script -qc 'stty rows 500 cols 200; exec %s' /dev/null",
			      kind == SHELL_ZSH ? "zsh -d -i" : "bash --rcfile .zshrc -i");
	process_expect(shell, "ready");
	return shell;
}

char *shell_type(struct process *shell, const char *format, ...)
{
	char keys[512], *words;
	va_list args;

	va_start(args, format);
	vsnprintf(keys, sizeof(keys), format, args);
	va_end(args);
	process_send(shell, test_format("%s\001show \n", keys));
	words = process_expect(shell, "words:");
	words[strcspn(words, "\r")] = '\0';
	return words;
}

char *shell_end(struct process *shell)
{
	process_send(shell, "exit\n");
	return process_wait(shell).out;
}
