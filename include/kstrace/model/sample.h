/*
 * What perf records beside an event's fields. Each structure here is flat, with no pointer into
 * itself, so that it can be copied as bytes.
 */
#pragma once

#include "kstrace/model/names.h"
#include "kstrace/model/symbols.h"

enum ks_cpu_mode {
	KS_CPU_MODE_UNKNOWN,
	KS_CPU_MODE_KERNEL,
	KS_CPU_MODE_USER,
};

/* perf's data source for "not available" in every part. */
#define KS_NO_DATA_SOURCE 0x5080021

struct ks_sample {
	uint32_t size;	  /* in bytes, with whatever follows the structure */
	uint8_t cpu_mode; /* enum ks_cpu_mode, or one of perf's further values */
	struct ks_frame at;
	uint64_t period;
	uint64_t address;
	uint64_t physical_address;
	uint64_t weight;
	uint64_t transaction;
	uint64_t data_source;
};

/* A task left or got a CPU. The record's pid and tid are that task's. */
struct ks_switch {
	uint32_t size;
	int32_t other_pid; /* -1 if unknown */
	int32_t other_tid;
	bool is_out;
	bool is_preempted;
};

/* The kernel stopped or resumed taking samples, because they came too fast. */
struct ks_throttle {
	uint32_t size;
	bool is_throttled;
	uint64_t id;
	uint64_t stream_id;
};

/* One reading of `perf stat record`. The record has its type, time, CPU and thread. */
struct ks_counter_reading {
	uint32_t size;
	uint64_t value;
	uint64_t time_enabled;
	uint64_t time_running;
};
