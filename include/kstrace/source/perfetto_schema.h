/*
 * The field numbers of Perfetto's trace format, for its source and its sink.
 *
 * Those named PF_OWN_ are kstrace's additions, which Perfetto's tools skip as unknown. They carry
 * what the format has no place for, so that an export reads back as the events that went into it.
 */
#pragma once

#include "kstrace/model/type_builder.h"

/* kstrace's limits. The sink keeps to them too, so that it writes nothing that cannot be read. */
#define KS_PERFETTO_MAX_TYPES 8192
#define KS_PERFETTO_MAX_NAME 256
#define KS_PERFETTO_MAX_FORMAT (1 << 20)

enum {
	PF_TRACE_PACKET = 1,

	PF_PACKET_BUNDLE = 1,
	PF_PACKET_PROCESS_TREE = 2,
	PF_PACKET_CLOCK_SNAPSHOT = 6,
	PF_PACKET_TIMESTAMP = 8,
	PF_PACKET_SEQUENCE = 10,
	PF_PACKET_TRACK_EVENT = 11,
	PF_PACKET_INTERNED = 12,
	PF_PACKET_SEQUENCE_FLAGS = 13,
	PF_PACKET_CONFIG = 33,
	PF_PACKET_STATE_CLEARED = 41,
	PF_PACKET_PREVIOUS_DROPPED = 42,
	PF_PACKET_SYSTEM_INFO = 45,
	PF_PACKET_DEFLATED = 50,
	PF_PACKET_CLOCK = 58,
	PF_PACKET_DEFAULTS = 59,
	PF_PACKET_TRACK = 60,
	PF_PACKET_SAMPLE = 66,
	PF_PACKET_MACHINE = 98,
	PF_PACKET_ZSTD = 133,
	PF_OWN_PACKET_INPUT = 27500,
	PF_OWN_PACKET_TYPE = 27501,

	PF_SEQUENCE_STATE_CLEARED = 1,
	PF_SEQUENCE_NEEDS_STATE = 2,

	PF_BUNDLE_CPU = 1,
	PF_BUNDLE_EVENT = 2,
	PF_BUNDLE_LOST_EVENTS = 3,
	PF_BUNDLE_COMPACT = 4,
	PF_BUNDLE_CLOCK = 5,
	PF_BUNDLE_ERROR = 8,
	PF_BUNDLE_DESCRIPTOR = 11,
	PF_OWN_BUNDLE_INSTANCE = 1000, /* its name */
	PF_OWN_BUNDLE_LOST_COUNT = 1001,
	PF_OWN_BUNDLE_NO_CPU = 1002,
	PF_OWN_BUNDLE_DERIVED =
		1003, /* its events are only for the viewer, and were not recorded */

	PF_EVENT_TIMESTAMP = 1,
	PF_EVENT_PID = 2,
	PF_EVENT_PRINT = 3,
	PF_EVENT_SCHED_SWITCH = 4,
	PF_EVENT_FLAGS = 5,
	PF_EVENT_SCHED_WAKING = 20,
	PF_EVENT_NEW_TASK = 235,
	PF_EVENT_GENERIC = 327,

	PF_GENERIC_NAME = 1,
	PF_GENERIC_FIELD = 2,
	PF_FIELD_NAME = 1,
	PF_FIELD_TEXT = 3,
	PF_FIELD_SIGNED = 4,
	PF_FIELD_UNSIGNED = 5,
	PF_OWN_FIELD_VALUE = 100, /* bytes, or a packed array */

	/* An exported event's message, typed or generic, begins with these, in this order. */
	PF_OWN_MESSAGE_TYPE = 96,
	PF_OWN_MESSAGE_COMM = 97,    /* only if the thread's name or process has changed */
	PF_OWN_MESSAGE_PID = 98,     /* likewise */
	PF_OWN_MESSAGE_FLAGS = 99,   /* common_flags, and common_preempt_count above its 8 bits */
	PF_OWN_MESSAGE_FIELDS = 100, /* plus the index of a field that the typed message lacks */

	PF_OWN_MESSAGE_CALLSTACK = 95, /* after the flags: the id of an interned one */

	PF_SNAPSHOT_CLOCK = 1,
	PF_CLOCK_ID = 1,
	PF_CLOCK_TIME = 2,
	PF_CLOCK_REALTIME = 1,
	PF_CLOCK_BOOT = 6,

	PF_DEFAULTS_SAMPLE = 12,
	PF_SAMPLE_DEFAULTS_TIMEBASE = 1,
	PF_TIMEBASE_NAME = 10,
	PF_SAMPLE_CPU = 1,
	PF_SAMPLE_PID = 2,
	PF_SAMPLE_TID = 3,
	PF_SAMPLE_CALLSTACK = 4,
	PF_SAMPLE_MODE = 5,
	PF_SAMPLE_COUNT = 6,
	PF_SAMPLE_LOST = 17,
	PF_SAMPLE_SKIPPED = 18,
	PF_OWN_SAMPLE_PERIOD = 100,
	PF_OWN_SAMPLE_COMM = 101,
	PF_OWN_SAMPLE_NO_CPU = 102,
	PF_OWN_SAMPLE_NO_CALLCHAIN = 103, /* its callstack is just where it was taken */
	PF_OWN_SAMPLE_OF_EVENT = 104,	  /* it only shows the viewer an ftrace event's callchain */
	PF_OWN_SAMPLE_END,

	PF_INTERNED_FUNCTION = 5,
	PF_INTERNED_FRAME = 6,
	PF_INTERNED_CALLSTACK = 7,
	PF_INTERNED_PATH = 17,
	PF_INTERNED_MAPPING = 19,
	PF_MAPPING_PATH = 7,
	PF_FRAME_FUNCTION = 2,
	PF_FRAME_MAPPING = 3,
	PF_FRAME_ADDRESS = 4,
	PF_OWN_FRAME_IP = 100,
	PF_OWN_FRAME_OFFSET = 101, /* in its function */
	PF_OWN_FRAME_INLINED = 102,
	PF_CALLSTACK_FRAME = 2,

	PF_TREE_PROCESS = 1,
	PF_TREE_THREAD = 2,
	PF_PROCESS_PID = 1,
	PF_PROCESS_COMMAND = 3,
	PF_THREAD_TID = 1,
	PF_THREAD_NAME = 2,
	PF_THREAD_PID = 3,

	PF_SYSTEM_UTSNAME = 1,
	PF_SYSTEM_RECORDER = 4,
	PF_SYSTEM_PAGE_SIZE = 6,
	PF_SYSTEM_CPUS = 8,
	PF_UTSNAME_SYSTEM = 1,
	PF_UTSNAME_RELEASE = 3,
	PF_UTSNAME_MACHINE = 4,

	PF_INTERNED_KERNEL_SYMBOL = 26,
	PF_STRING_ID = 1,
	PF_STRING_TEXT = 2,
	PF_OWN_SYMBOL_START = 100,
	PF_OWN_SYMBOL_END = 101,

	PF_OWN_INPUT_HOST = 1,
	PF_OWN_INPUT_KERNEL = 2,
	PF_OWN_INPUT_CLOCK = 3,
	PF_OWN_INPUT_COUNTS = 4, /* the clock is not time */
	PF_OWN_INPUT_LONG_SIZE = 5,
	PF_OWN_INPUT_BIG_ENDIAN = 6,
	PF_OWN_INPUT_PRINTK_FORMATS = 7,
	PF_OWN_INPUT_WALL_CLOCK_OFFSET = 8,

	PF_OWN_TYPE_ID = 1,
	PF_OWN_TYPE_EVENT = 2, /* the number of its message in an event */
	PF_OWN_TYPE_SYSTEM = 3,
	PF_OWN_TYPE_FORMAT = 4,
};

/* Typed messages have no higher field numbers. */
#define KS_PERFETTO_FIELD_NUMBERS 64
#define KS_PERFETTO_MAX_ARRAY 6

/* What Perfetto's recorder writes in place of the kernel's value. */
enum ks_perfetto_coding {
	KS_PERFETTO_UNCHANGED,
	KS_PERFETTO_SYMBOL, /* the id of an interned name, for an address */
	KS_PERFETTO_DEVICE, /* the C library's dev_t */
};

struct ks_perfetto_field {
	uint32_t number;
	struct ks_field_description description;
	enum ks_perfetto_coding coding;
};

/* A kernel event that has a message of its own. */
struct ks_perfetto_message {
	uint32_t number; /* in an event */
	bool is_drawn;	 /* the viewer makes tracks of it */
	const char *system;
	const char *name;
	const struct ks_perfetto_field *fields; /* in the kernel's order, up to a number of 0 */
};

/* Both give NULL for an event that kstrace does not cover. */
const struct ks_perfetto_message *ks_perfetto_message_numbered(uint64_t number);
const struct ks_perfetto_message *ks_perfetto_message_of(const struct ks_event_type *type);

/* Where the message has room for the field as it is; NULL if it has none. */
const struct ks_perfetto_field *ks_perfetto_place_of(const struct ks_perfetto_message *message,
						     const struct ks_field *field);
