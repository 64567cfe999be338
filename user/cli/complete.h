/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * `hytrace --complete WORD...`, on which packaging/completion/ rests. The words are those after
 * "hytrace", without their quotes, and the last is the one under the cursor.
 *
 * The first line of the answer is one of these, where N characters of that word are to be kept:
 *
 *   words N        the lines that follow: each a word, a tab and a description
 *   files N, directories N, recordings N        the shell finds them
 *   command N      here N is the index of a word: another command line starts there
 *
 * All that is printed is printable text. The shell must still quote it.
 */
#pragma once

/* Returns the exit status. */
int complete(int count, char **words);
