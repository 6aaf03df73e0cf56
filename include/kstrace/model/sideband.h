/* What a recorder notes beside the events, for a sink that shows it in the recorder's words. */
#pragma once

#include "kstrace/model/event_type.h"

/* An event that the recorder was asked for. It lives as long as its trace. */
struct ks_recorded_event {
	const char *name;		  /* as it was typed: "cycles:P" */
	struct ks_bytes attr;		  /* as in struct ks_event_type */
	const struct ks_event_type *type; /* NULL for one that only collects sideband records */
	struct ks_bytes ids; /* by which records refer to it: 64 bits each, in the host's order */
};

enum ks_sideband_topic {
	KS_SIDEBAND_TASKS,
	KS_SIDEBAND_MAPS,
	KS_SIDEBAND_SWITCHES,
	KS_SIDEBAND_NAMESPACES,
	KS_SIDEBAND_CGROUPS,
	KS_SIDEBAND_BPF,
	KS_SIDEBAND_TEXT_POKES,
	KS_SIDEBAND_ROUNDS, /* with these, all records come in the file's order */
	KS_SIDEBAND_TOPICS,
};

/* A plan asks for a topic with this bit among its `other_kinds`. */
#define KS_SIDEBAND_BIT(topic) (1U << (16 + (topic)))
#define KS_SIDEBAND_BITS (KS_SIDEBAND_BIT(KS_SIDEBAND_TOPICS) - KS_SIDEBAND_BIT(0))

/* The detail of a KS_RECORD_SIDEBAND. */
struct ks_sideband {
	uint32_t size;
	uint8_t cpu_mode;
	char flags[3];			       /* the letters of perf's misc column */
	const struct ks_recorded_event *event; /* NULL if the record has no time and no task */
	char text[];			       /* whole lines, and a NUL */
};
