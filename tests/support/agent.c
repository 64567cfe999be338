// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/agent.h"

#include <signal.h>

struct store store_start(const char *flags)
{
	struct store store = {
		process_start("%s store %s", test_source("tests/support/store.py"), flags), 0
	};

	store.port = atol(process_expect(store.process, "port "));
	return store;
}

char *store_query(const char *filter)
{
	return run_ok("find store -name '*.json' -exec cat {} + | jq -j -s '%s'", filter);
}

long store_total_ns(const char *type, const char *text)
{
	return atol(store_query(test_format(
		"map(select(.type == \"%s\" and (.name | contains(\"%s\"))).ns) | add // 0", type,
		text)));
}

struct agent agent_start(const char *prefix, const char *flags)
{
	struct agent agent = { process_start("%s hytrace agent --listen 0 %s", prefix, flags), "" };

	agent.url = process_expect(agent.process, "hytrace: listening on ");
	recorder_await(agent.process);
	return agent;
}

char *agent_stop(struct agent agent)
{
	kill(process_pid(agent.process), SIGTERM);
	return recorder_wait(agent.process).err;
}

double agent_metric(struct agent agent, const char *name)
{
	return atof(run_ok("curl -fsS --noproxy '*' %s/metrics | grep '^%s '", agent.url, name) +
		    strlen(name));
}
