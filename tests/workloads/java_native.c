// SPDX-License-Identifier: GPL-2.0-or-later
/* The native methods of java/Native.java. A JNIEnv points to a table, of which this needs little.
 */
#include <stdint.h>

#define GET_METHOD_ID 33
#define CALL_VOID_METHOD 61
#define FIND_CLASS 6

typedef void *const *const *jni_env;

int64_t Java_Native_churn(jni_env env, void *class, int64_t rounds);
void Java_Native_call(jni_env env, void *class, void *runnable);

int64_t Java_Native_churn(jni_env env, void *class, int64_t rounds)
{
	volatile uint64_t value = 1;

	(void)env;
	(void)class;
	while (rounds--)
		value = value * 31 + 7;
	return value;
}

void Java_Native_call(jni_env env, void *class, void *runnable)
{
	void *(*find_class)(jni_env, const char *) = (*env)[FIND_CLASS];
	void *(*get_method)(jni_env, void *, const char *, const char *) = (*env)[GET_METHOD_ID];
	void (*call)(jni_env, void *, void *, ...) = (*env)[CALL_VOID_METHOD];

	(void)class;
	call(env, runnable, get_method(env, find_class(env, "java/lang/Runnable"), "run", "()V"));
}
