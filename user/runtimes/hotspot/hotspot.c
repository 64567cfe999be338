// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/hotspot.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/nmethod.h"
#include "runtimes/hotspot/vm_structs.h"

#define STUB_NAME_SIZE 64
#define FIRST_WITH_PERFMAP 16
#define NATIVE_ONLY                                                                           \
	", so its stacks are native only: hytrace reads the frames of HotSpot 17, 21 and 25 " \
	"on x86-64"
#define FOR_COMPILED ". For its compiled methods, run it with -XX:+PreserveFramePointer, and "
#define USE_JCMD FOR_COMPILED "`jcmd PID Compiler.perfmap` before the recording ends"
#define USE_AN_AGENT FOR_COMPILED "an agent that writes /tmp/perf-PID.map, such as perf-map-agent"

static bool recognise(struct elf_image *image, struct runtime_finding *out)
{
	static const char *const wanted[] = { "gHotSpotVMStructs", "gHotSpotVMTypes",
					      "JVM_StartThread" };
	GElf_Sym symbols[ARRAY_SIZE(wanted)];
	GElf_Ehdr header;

	elf_image_find_exports(image, wanted, ARRAY_SIZE(wanted), symbols);
	if (!symbols[0].st_value || !symbols[1].st_value) {
		/* The JDK's class library needs that function of any JVM. */
		if (symbols[2].st_value)
			snprintf(out->note, sizeof(out->note),
				 "the target runs a JVM of another kind" NATIVE_ONLY
				 ". Its compiled methods get names if it writes /tmp/perf-PID.map");
		return symbols[2].st_value;
	}
	out->is_supported = gelf_getehdr(image->elf, &header) && header.e_machine == EM_X86_64;
	if (out->is_supported)
		out->description.hotspot = (struct hy_hotspot){ .structs = symbols[0].st_value,
								.types = symbols[1].st_value };
	else
		snprintf(out->note, sizeof(out->note),
			 "the target runs a JVM for another processor" NATIVE_ONLY USE_JCMD);
	return true;
}

static struct hy_jvm *way_of(struct hy_runtimes *runtimes, uint64_t pid, size_t way)
{
	return &runtimes->jvms[(pid + way) % HY_JVMS];
}

static struct hy_jvm *find_jvm(struct hy_runtimes *runtimes, uint64_t pid)
{
	for (size_t way = 0; way < HY_JVM_WAYS; way++)
		if (way_of(runtimes, pid, way)->pid == pid)
			return way_of(runtimes, pid, way);
	return NULL;
}

static struct hy_jvm *find_room(struct hy_runtimes *runtimes, uint64_t pid)
{
	for (size_t way = 0; way < HY_JVM_WAYS; way++) {
		struct hy_jvm *entry = way_of(runtimes, pid, way);

		if (!entry->pid || (kill(entry->pid, 0) && errno == ESRCH))
			return entry;
	}
	return NULL;
}

/* BPF checks the pid before and after it copies an entry. */
static void publish(struct hy_jvm *entry, struct hy_jvm jvm)
{
	uint64_t pid = jvm.pid;

	__atomic_store_n(&entry->pid, 0, __ATOMIC_SEQ_CST);
	jvm.pid = 0;
	*entry = jvm;
	__atomic_store_n(&entry->pid, pid, __ATOMIC_RELEASE);
}

static int meet(struct runtime_process *process, struct hy_runtimes *runtimes)
{
	struct hy_hotspot tables = { .structs =
					     process->base + process->description.hotspot.structs,
				     .types = process->base + process->description.hotspot.types };
	struct hy_jvm jvm = { .pid = process->pid,
			      .stack_start = process->stack_start,
			      .seed = hy_jvm_mix(runtimes->seed + process->pid, clock_now_ns()) };
	struct hy_jvm *entry = find_jvm(runtimes, jvm.pid) ?: find_room(runtimes, jvm.pid);
	int ret = vm_structs_describe(&jvm, &tables, &process->memory);

	if (ret == -ENOTSUP && jvm.version)
		snprintf(process->note, sizeof(process->note),
			 "the target runs a HotSpot of version %u%s" NATIVE_ONLY "%s", jvm.version,
			 vm_structs_knows_version(jvm.version) ? " that is built unusually" : "",
			 jvm.version < FIRST_WITH_PERFMAP ? USE_AN_AGENT : USE_JCMD);
	else if (ret == -ENOTSUP)
		snprintf(
			process->note, sizeof(process->note),
			"the target runs a HotSpot of version 8 or older, or an unusual one" NATIVE_ONLY
				USE_AN_AGENT);
	else if (!ret && !entry)
		snprintf(process->note, sizeof(process->note),
			 "the target runs too many JVMs at once, so some have native stacks only");
	else if (!ret)
		publish(entry, jvm);
	return ret;
}

static void name_stub(const struct hy_jvm *jvm, uint64_t address, uint64_t id, struct names *names)
{
	char text[STUB_NAME_SIZE], name[STUB_NAME_SIZE + 16];
	const char *own = address == HY_STUB_INTERPRETER ? "Interpreter"
			  : address == HY_STUB_CALL	 ? "call_stub"
						    : jvm_text(jvm, address, text, sizeof(text));

	snprintf(name, sizeof(name), "[%s]", own);
	if (*own)
		names_add_function(
			names, id,
			&(struct name_function){ .language = HY_JAVA, .name = name, .file = "" });
}

static void name_code(struct runtime_request *request)
{
	const struct hy_jvm_message *body = cursor_bytes(&request->body, sizeof(*body));
	const struct hy_message *message = request->message;
	const struct hy_jvm *jvm = find_jvm(request->runtimes, message->pid);

	if (!*request->memory)
		*request->memory = calloc(1, sizeof(struct inlined_ids));
	if (!body || !jvm || jvm->seed != body->seed || !*request->memory)
		return;
	if (message->kind == HY_JVM_METHOD)
		method_name(jvm, body->address, &body->marks, message->id, request->names);
	else if (message->kind == HY_JVM_PLACE)
		nmethod_name_place(jvm, body, message->id, *request->memory, request->names);
	else
		name_stub(jvm, body->address, message->id, request->names);
}

const struct runtime hotspot_runtime = {
	.object = "[java]",
	.unknown = "[unknown Java]",
	.library = "libjvm.so",
	.recognise = recognise,
	.meet = meet,
	.name_code = name_code,
	.forget = free,
};
