#include "kstrace/stream/criteria.h"

static const struct {
	const char *name;
	const char *option;
} criteria[KS_CRITERIA] = {
	[KS_BY_EVENT] = { "event", "-e" },
	[KS_BY_CPU] = { "cpu", "-C" },
	[KS_BY_PID] = { "pid", "--pid" },
	[KS_BY_TID] = { "tid", "--tid" },
	[KS_BY_COMM] = { "comm", "-c" },
	[KS_BY_INSTANCE] = { "instance", "--instance" },
	[KS_BY_TIME] = { "time", "--time" },
	[KS_BY_TIMESTAMP] = { "timestamp", "--time" },
	[KS_BY_EXPRESSION] = { "filter", "--filter" },
	[KS_BY_SYMBOL] = { "symbols", "-S" },
	[KS_BY_DSO] = { "dsos", "--dsos" },
};

const char *ks_criterion_name(enum ks_criterion criterion)
{
	return criteria[criterion].name;
}

const char *ks_criterion_option(enum ks_criterion criterion)
{
	return criteria[criterion].option;
}

bool ks_conditions_select_places(const struct ks_condition *conditions, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (conditions[i].criterion == KS_BY_SYMBOL || conditions[i].criterion == KS_BY_DSO)
			return true;
	return false;
}
