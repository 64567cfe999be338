// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/python/python.h"

#include "base/text.h"

/* With its parts, such as .cold. */
bool python_is_loop(const char *function)
{
	return text_starts_with(function, "_PyEval_EvalFrameDefault");
}

bool python_is_plumbing(const char *function)
{
	static const char *const starts[] = {
		"Eval_",
		"TAIL_CALL_",
		"Function_Vectorcall",
		"Function_FastCall",
		"Vectorcall_",
		"Object_Call",
		"Object_FastCall",
		"Object_MakeTpCall",
		"Object_Vectorcall",
		"CFunction_Call",
		"CallBuiltin",
		"CallMethodDescriptor",
		"VectorCall",
		"BuiltinCall",
		"call_function",
		"do_call_core",
		"function_code_fastcall",
		"method_vectorcall",
		"cfunction_call",
		"cfunction_vectorcall",
		"vectorcall_",
		"object_vacall",
		"gen_send_ex",
		"gen_iternext",
		"run_eval_code_obj",
		"run_mod",
	};

	/* With -X perf, each function is also called through a trampoline of that name. */
	if (text_starts_with(function, "py::"))
		return true;
	/* PyEval_SaveThread and the like tell of the GIL. */
	if (strstr(function, "Thread"))
		return false;
	function += *function == '_';
	function += text_starts_with(function, "Py") ? 2 : 0;
	function += *function == '_';
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_starts_with(function, starts[i]))
			return true;
	return false;
}

const struct runtime python_runtime = {
	.object = "[python]",
	.unknown = "[unknown Python]",
	.recognise = python_recognise,
	.name_code = python_name_code,
	.name_thread = python_name_thread,
};
