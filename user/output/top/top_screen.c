// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/top/top_screen.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <term.h>

#include "base/io.h"
#include "output/top/top_draw.h"

#define ESCAPE_DELAY_MS 50
#define MOST_HELD_BYTES MIB
#define KEYS_AT_ONCE 64
#define KEY_REDRAW ('l' & 31)

struct top_screen {
	SCREEN *curses;
	int stderr_fd; /* the real one, while a file in memory stands in for it; or -1 */
	char warning[512];
};

bool top_screen_is_possible(void)
{
	bool can_draw;
	int ignored;

	if (!isatty(STDIN_FILENO) || tcgetpgrp(STDOUT_FILENO) != getpgrp() ||
	    setupterm(NULL, STDOUT_FILENO, &ignored) == ERR)
		return false;
	can_draw = tigetstr("cup");
	del_curterm(cur_term);
	return can_draw;
}

static void mask_signals(int how)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGTSTP);
	pthread_sigmask(how, &signals, NULL);
}

void top_screen_reserve_signals(void)
{
	mask_signals(SIG_BLOCK);
	setlocale(LC_CTYPE, "");
	/* It would end the process with the terminal as it is. */
	signal(SIGQUIT, SIG_IGN);
}

static int hold_stderr(struct top_screen *screen)
{
	AUTO_CLOSE int held_fd = -1;

	if (!isatty(STDERR_FILENO))
		return 0;
	held_fd = memfd_create("stderr", MFD_CLOEXEC);
	if (held_fd < 0)
		return -errno;
	screen->stderr_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	return screen->stderr_fd < 0 || dup2(held_fd, STDERR_FILENO) < 0 ? -errno : 0;
}

static void release_stderr(struct top_screen *screen)
{
	AUTO_CLOSE int held_fd = dup(STDERR_FILENO);
	AUTO_BUF text = { 0 };

	dup2(screen->stderr_fd, STDERR_FILENO);
	close_at(&screen->stderr_fd);
	if (!lseek(held_fd, 0, SEEK_SET))
		io_read_fd(held_fd, MOST_HELD_BYTES, &text);
	io_write_all(STDERR_FILENO, text.data, text.size);
}

int top_screen_new(struct top_screen **out)
{
	AUTO(top_screen) *screen = malloc(sizeof(*screen));
	int ret;

	if (!screen)
		return -ENOMEM;
	*screen = (struct top_screen){ .stderr_fd = -1 };
	ret = hold_stderr(screen);
	if (ret)
		return ret;
	screen->curses = newterm(NULL, stdout, stdin);
	if (!screen->curses)
		return -ENOTTY;
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	top_draw_init();
	mask_signals(SIG_UNBLOCK);
	*out = TAKE(screen);
	return 0;
}

void top_screen_free(struct top_screen *screen)
{
	if (!screen)
		return;
	if (screen->curses) {
		endwin();
		signal(SIGTSTP, SIG_DFL);
		delscreen(screen->curses);
	}
	if (screen->stderr_fd >= 0)
		release_stderr(screen);
	free(screen);
}

static const char *latest_warning(struct top_screen *screen)
{
	off_t end = screen->stderr_fd < 0 ? 0 : lseek(STDERR_FILENO, 0, SEEK_CUR);
	off_t size = MIN(end, (off_t)sizeof(screen->warning));
	const char *line;

	if (size <= 0 || io_pread_all(STDERR_FILENO, screen->warning, size, end - size) != size)
		return "";
	screen->warning[size - 1] = '\0';
	line = strrchr(screen->warning, '\n');
	return line ? line + 1 : screen->warning;
}

int top_screen_update(struct top_screen *screen, struct top_view *view, const char *target,
		      uint64_t lost, bool has_news)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	int ret = 0;

	/* Under nohup, no signal says that the terminal has gone. */
	if (poll(&input, 1, 0) > 0 && input.revents & (POLLHUP | POLLERR))
		view->wants_to_quit = true;
	for (int i = 0, key;
	     i < KEYS_AT_ONCE && !ret && !view->wants_to_quit && (key = getch()) != ERR; i++) {
		has_news = true;
		if (key == KEY_REDRAW || key == KEY_RESIZE)
			clearok(curscr, TRUE);
		else
			ret = top_view_press(view, key);
	}
	if (has_news && !ret)
		top_draw(view, &(struct top_status){ target, latest_warning(screen), lost });
	return ret;
}
