/* Finds the parts of a sample record whose offsets depend on its content. */
#pragma once

#include "kstrace/model/sample.h"
#include "source/perfdata/attr.h"

#define BRANCH_SIZE 24

/* Items in the file's byte order, all within the record. */
struct ks_perf_list {
	const uint8_t *data;
	size_t count;
};

/* Those that few recordings have. */
struct ks_perf_rare_parts {
	struct ks_perf_list values; /* see ks_perf_value_at() */
	struct ks_perf_list branches;
	struct ks_perf_list registers[KS_REGISTER_SETS];
	uint8_t register_abis[KS_REGISTER_SETS];
	bool is_stack_full;
	struct ks_bytes stack; /* the part of the dump that the kernel filled */
	uint64_t time_enabled;
	uint64_t time_running;
	uint64_t weight;
	uint64_t data_source;
	uint64_t transaction;
	uint64_t physical_address;
	uint64_t data_page_size;
	uint64_t code_page_size;
};

struct ks_perf_parts {
	struct ks_perf_list callchain;
	struct ks_bytes raw;
	uint64_t stack_id; /* hiperf's, or 0; set only if the attr has such ids */
	const struct ks_perf_rare_parts *rare; /* never NULL */
	struct ks_perf_rare_parts rare_storage;
};

/* False unless the parts fill the record. It is as long as the attr's fixed parts, at least. */
bool ks_perf_find_parts(struct ks_perf_parts *parts, const struct ks_perf_attr *attr,
			struct ks_bytes record, bool swap);

/* What the BPF program of `perf record --off-cpu` says about a thread that slept. */
struct ks_perf_off_cpu {
	int32_t pid;
	int32_t tid;
	uint64_t duration;
	struct ks_perf_list callchain;
};

/* In newer perf it is in the raw payload, and replaces the sample's own values. False if short. */
bool ks_perf_find_off_cpu(struct ks_perf_off_cpu *off_cpu, struct ks_bytes raw, uint64_t time,
			  bool swap);

struct ks_read_value ks_perf_value_at(const struct ks_perf_attr *attr, struct ks_perf_list values,
				      size_t index, bool swap);
