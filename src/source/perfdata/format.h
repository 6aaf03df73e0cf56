/*
 * The numbers of the perf.data format, from perf_event_open(2) and the kernel's
 * perf.data-file-format.txt. They are spelt out because a file may be newer than our headers.
 */
#pragma once

#include "kstrace/base/bytes.h"

#define PIPE_HEADER_SIZE 16
#define RECORD_HEADER_SIZE 8
#define MAX_RECORD_SIZE 65535

enum record_type {
	RECORD_MMAP = 1,
	RECORD_LOST = 2,
	RECORD_COMM = 3,
	RECORD_EXIT = 4,
	RECORD_THROTTLE = 5,
	RECORD_UNTHROTTLE = 6,
	RECORD_FORK = 7,
	RECORD_SAMPLE = 9,
	RECORD_MMAP2 = 10,
	RECORD_LOST_SAMPLES = 13,
	RECORD_SWITCH = 14,
	RECORD_SWITCH_CPU_WIDE = 15,
	RECORD_NAMESPACES = 16,
	RECORD_KSYMBOL = 17,
	RECORD_BPF_EVENT = 18,
	RECORD_CGROUP = 19,
	RECORD_TEXT_POKE = 20,
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_LAST_OF_KERNEL = 22,

	/* perf itself writes these, and they have no timestamp. */
	RECORD_FIRST_OF_TOOL = 64,
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_LAST_OF_TOOL = 86,

	RECORD_TYPES = 128, /* no later type is put in time order */

	RECORD_FIRST_OF_SIMPLEPERF = 32769,
	RECORD_SIMPLEPERF_KALLSYMS = 32769,
	RECORD_SIMPLEPERF_SPLIT = 32772,
	RECORD_SIMPLEPERF_SPLIT_END = 32773,
	RECORD_SIMPLEPERF_TRACING_DATA = 32777,
	RECORD_LAST_OF_SIMPLEPERF = 32778,
};

enum record_misc {
	MISC_CPU_MODE = 7,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_EXEC = 1 << 13,
	MISC_SWITCH_OUT = 1 << 13,
	MISC_SWITCH_PREEMPTED = 1 << 14,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_LOST_TO_FILTER = 1 << 15,
};

enum sample_part {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_ADDR = 1 << 3,
	SAMPLE_READ = 1 << 4,
	SAMPLE_CALLCHAIN = 1 << 5,
	SAMPLE_ID = 1 << 6,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_STREAM_ID = 1 << 9,
	SAMPLE_RAW = 1 << 10,
	SAMPLE_BRANCH_STACK = 1 << 11,
	SAMPLE_REGS_USER = 1 << 12,
	SAMPLE_STACK_USER = 1 << 13,
	SAMPLE_WEIGHT = 1 << 14,
	SAMPLE_DATA_SRC = 1 << 15,
	SAMPLE_IDENTIFIER = 1 << 16,
	SAMPLE_TRANSACTION = 1 << 17,
	SAMPLE_REGS_INTR = 1 << 18,
	SAMPLE_PHYS_ADDR = 1 << 19,
	SAMPLE_AUX = 1 << 20,
	SAMPLE_CGROUP = 1 << 21,
	SAMPLE_DATA_PAGE_SIZE = 1 << 22,
	SAMPLE_CODE_PAGE_SIZE = 1 << 23,
	SAMPLE_WEIGHT_STRUCT = 1 << 24,
	SAMPLE_KNOWN_PARTS = (1 << 25) - 1,
};

enum read_part {
	READ_TIME_ENABLED = 1 << 0,
	READ_TIME_RUNNING = 1 << 1,
	READ_ID = 1 << 2,
	READ_GROUP = 1 << 3,
	READ_LOST = 1 << 4,
};

enum branch_option {
	BRANCH_CALL_STACK = 1 << 11,
	BRANCH_HARDWARE_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

enum attr_flag {
	ATTR_INHERIT = 1 << 1,
	ATTR_FREQUENCY = 1 << 10,
	ATTR_SAMPLE_ID_ALL = 1 << 18,
	ATTR_COMM_EXEC = 1 << 24,
	ATTR_USE_CLOCKID = 1 << 25,
};

#define ATTR_DEFER_CALLCHAIN (1ULL << 38) /* too wide for the enum */

enum attr_kind {
	ATTR_HARDWARE,
	ATTR_SOFTWARE,
	ATTR_TRACEPOINT,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_SAMPLE_TIMES = 21,
	FEATURE_DIRECTORY = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURES_OF_PERF = 35,
	FEATURE_SIMPLEPERF_FILES = 128,
	FEATURE_SIMPLEPERF_META_INFO = 129,
	FEATURE_SIMPLEPERF_FILES2 = 132,
	FEATURE_HIPERF_SYMBOLS = 192,
	FEATURE_HIPERF_STACKS = 197,
	FEATURES = 256,
};

/* A callchain entry from CONTEXT_FIRST on is no address: it says whose addresses follow. */
#define CONTEXT_FIRST ((uint64_t)-4095)
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define CONTEXT_GUEST_KERNEL ((uint64_t)-2176)

struct record_header {
	uint32_t type;
	uint16_t misc;
	uint16_t size;
};

static inline struct record_header record_header_at(const uint8_t *record, bool swap)
{
	return (struct record_header){ ks_load32(record, swap), ks_load16(record + 4, swap),
				       ks_load16(record + 6, swap) };
}

/* Compilers for big-endian machines fill a word's bit fields from the top. */
static inline uint64_t bit_field(uint64_t word, unsigned first, unsigned width, bool big_endian)
{
	return word >> (big_endian ? 64 - first - width : first) & ((1ULL << width) - 1);
}
