// SPDX-License-Identifier: GPL-2.0-or-later
/* The cgroup layouts of container runtimes, on a made-up tree. */
#include "support/test.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "record/events/matcher.h"
#include "sys/container.h"

#define POD "pod0b1c2d3e-4f50-6172-8394-a5b6c7d8e9f0"
#define POD_SLICE "kubepods-burstable-pod0b1c2d3e_4f50_6172_8394_a5b6c7d8e9f0.slice"

/* Each with the id in place of %s. */
static const char *const layouts[] = {
	"/docker/%s",
	"/system.slice/docker-%s.scope",
	"/user.slice/user-1000.slice/user@1000.service/user.slice/docker-%s.scope",
	"/default/%s",
	"/system.slice/nerdctl-%s.scope",
	"/kubepods/burstable/" POD "/%s",
	"/kubepods.slice/kubepods-burstable.slice/" POD_SLICE "/cri-containerd-%s.scope",
	"/system.slice/containerd.service/" POD_SLICE ":cri-containerd:%s",
	"/kubepods/besteffort/" POD "/crio-%s",
	"/kubepods.slice/kubepods-burstable.slice/" POD_SLICE "/crio-%s.scope",
	"/libpod_parent/libpod-%s",
	"/machine.slice/libpod-%s.scope",
	"/system.slice/runc-%s.scope",
	"/%s",
};

static char *id_number(size_t number)
{
	return test_format("%02zx%s", number,
			   "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcd");
}

static bool is_awaited(const char *id, const char *path)
{
	char pattern[CONTAINER_PATTERN_SIZE];
	struct hy_matcher matcher;

	for (unsigned int i = 0; container_pattern(id, i, pattern); i++) {
		uint64_t state = HY_MATCHER_START;

		assert_int_equal(matcher_compile(pattern, true, &matcher), 0);
		for (const char *at = path; *at; at++)
			state = hy_matcher_step(&matcher, state, *at);
		if (state & matcher.goal)
			return true;
	}
	return false;
}

static void every_layout_gives_its_id_and_nothing_else_does(UNUSED void **state)
{
	CLEANUP(container_list_deinit) struct container_list list = { 0 };
	char id[CONTAINER_ID_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		char *path = test_format(layouts[i], id_number(i));

		run_ok("mkdir -p '.%1$s/container' '.%1$s/workers'", path);
		assert_int_equal(container_id_in_path(test_format("%s/workers", path), id),
				 CONTAINER_YES);
		assert_string_equal(id, id_number(i));
		assert_true(is_awaited(id_number(i), path));
		assert_true(is_awaited(test_format("%.12s", id_number(i)), path));
		assert_false(is_awaited(id_number(i + 1), path));
	}
	run_ok("mkdir -p machine.slice/libpod-conmon-%1$s.scope kubepods.slice/crio-conmon-%1$s.scope "
	       "libpod_parent/conmon init.scope system.slice/docker.service",
	       id_number(0));
	assert_int_equal(container_list_init(&list, AT_FDCWD), 0);
	assert_int_equal(list.containers.count, ARRAY_SIZE(layouts));
	vec_for_each(container, &list.containers)
		assert_string_equal(
			container->path,
			test_format(layouts[strtol(test_format("%.2s", container->id), NULL, 16)],
				    container->id));
	assert_false(is_awaited(
		id_number(0), test_format("/machine.slice/libpod-conmon-%s.scope", id_number(0))));
}

static void runc_takes_any_name_as_an_id(UNUSED void **state)
{
	char id[CONTAINER_ID_SIZE];

	assert_int_equal(container_id_in_path("/system.slice/runc-web.scope", id), CONTAINER_YES);
	assert_string_equal(id, "web");
	assert_int_equal(container_id_in_path("/user.slice/web", id), CONTAINER_MAYBE);
	assert_string_equal(id, "web");
	assert_true(is_awaited("web", "/user.slice/web"));
	assert_true(is_awaited("web", "/system.slice/runc-web.scope"));
	assert_false(is_awaited("web", "/web2"));
	assert_false(is_awaited("db", "/docker/db0123"));
}

/* Unlike a file's name, a cgroup's may be longer than NAME_MAX, and anybody may choose it. */
static void a_very_long_name_is_cut(UNUSED void **state)
{
	char id[CONTAINER_ID_SIZE];

	container_id_in_name(test_format("docker-%01000d.scope", 0), id);
	assert_string_equal(id, test_format("%0*d", CONTAINER_ID_SIZE - 1, 0));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_layout_gives_its_id_and_nothing_else_does),
		TEST(a_very_long_name_is_cut),
		TEST(runc_takes_any_name_as_an_id),
	};

	return RUN_TESTS(tests, argc, argv);
}
