#include "source/perfdata/sample_parts.h"

#define FIXED_PARTS                                                                           \
	(SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR | SAMPLE_ID | \
	 SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_PERIOD)
#define COMMON_PARTS (FIXED_PARTS | SAMPLE_CALLCHAIN | SAMPLE_RAW)

/* The times that perf synthesizes for the sums of short sleeps, which it writes last. */
#define FIRST_OFF_CPU_SUM_TIME (UINT64_MAX << 32)

/* As struct ks_cursor, but cheap enough for every sample, and it copies nothing. */
struct parser {
	struct ks_bytes rest;
	bool swap;
	bool failed;
};

static inline struct ks_perf_list scan_list(struct parser *parser, uint64_t count, size_t item_size)
{
	struct ks_perf_list list = { parser->rest.data, count };

	if (KS_UNLIKELY(count > MAX_RECORD_SIZE || count * item_size > parser->rest.size)) {
		parser->failed = true;
		list.count = 0;
	}
	parser->rest.data += list.count * item_size;
	parser->rest.size -= list.count * item_size;
	return list;
}

static inline uint64_t scan_number(struct parser *parser, size_t size)
{
	struct ks_perf_list list = scan_list(parser, 1, size);

	return list.count ? ks_load(list.data, size, parser->swap) : 0;
}

static uint64_t scan_word_if(struct parser *parser, bool is_present)
{
	return is_present ? scan_number(parser, 8) : 0;
}

static size_t size_of_words(uint64_t present_ones)
{
	return 8 * (size_t)__builtin_popcountll(present_ones);
}

/* A group has its times before its values; a single counter has them between value and id. */
static void scan_values(struct parser *parser, uint64_t parts, struct ks_perf_rare_parts *rare)
{
	size_t tail_size = size_of_words(parts & (READ_ID | READ_LOST));
	struct ks_perf_list first = { parser->rest.data, 1 };
	uint64_t count_or_value = scan_number(parser, 8);

	rare->time_enabled = scan_word_if(parser, parts & READ_TIME_ENABLED);
	rare->time_running = scan_word_if(parser, parts & READ_TIME_RUNNING);
	if (parts & READ_GROUP) {
		rare->values = scan_list(parser, count_or_value, 8 + tail_size);
	} else {
		scan_list(parser, 1, tail_size);
		rare->values = first;
	}
}

struct ks_read_value ks_perf_value_at(const struct ks_perf_attr *attr, struct ks_perf_list values,
				      size_t index, bool swap)
{
	uint64_t parts = attr->read_parts;
	const uint8_t *next =
		values.data + index * (8 + size_of_words(parts & (READ_ID | READ_LOST)));
	struct ks_read_value value = { .value = ks_load64(next, swap) };

	if (!(parts & READ_GROUP))
		next += size_of_words(parts & (READ_TIME_ENABLED | READ_TIME_RUNNING));
	if (parts & READ_ID)
		value.id = ks_load64(next += 8, swap);
	if (parts & READ_LOST)
		value.lost = ks_load64(next + 8, swap);
	return value;
}

static struct ks_perf_list scan_branches(struct parser *parser, uint64_t options)
{
	uint64_t count = scan_number(parser, 8);
	struct ks_perf_list branches;

	scan_word_if(parser, options & BRANCH_HARDWARE_INDEX);
	branches = scan_list(parser, count, BRANCH_SIZE);
	if (options & BRANCH_COUNTERS)
		scan_list(parser, count, 8);
	return branches;
}

/* The first word is the registers' ABI, or 0 if there are none, as in a kernel thread. */
static void scan_registers(struct parser *parser, uint64_t mask, struct ks_perf_rare_parts *rare,
			   enum ks_register_set set)
{
	uint64_t abi = scan_number(parser, 8);

	rare->register_abis[set] = (uint8_t)abi;
	rare->registers[set] = scan_list(parser, abi ? __builtin_popcountll(mask) : 0, 8);
}

static void scan_stack(struct parser *parser, struct ks_perf_rare_parts *rare)
{
	struct ks_perf_list dump = scan_list(parser, scan_number(parser, 8), 1);
	uint64_t filled = scan_word_if(parser, dump.count);

	rare->stack = (struct ks_bytes){ dump.data, KS_MIN(filled, dump.count) };
	rare->is_stack_full = dump.count && filled >= dump.count;
}

static void scan_after_raw(struct parser *parser, const struct ks_perf_attr *attr,
			   struct ks_perf_rare_parts *rare)
{
	uint64_t parts = attr->parts;

	if (parts & SAMPLE_BRANCH_STACK)
		rare->branches = scan_branches(parser, attr->branch_options);
	if (parts & SAMPLE_REGS_USER)
		scan_registers(parser, attr->user_registers, rare, KS_REGISTERS_USER);
	if (parts & SAMPLE_STACK_USER)
		scan_stack(parser, rare);
	rare->weight = scan_word_if(parser, parts & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
	if (parts & SAMPLE_DATA_SRC)
		rare->data_source = scan_number(parser, 8);
	rare->transaction = scan_word_if(parser, parts & SAMPLE_TRANSACTION);
	if (parts & SAMPLE_REGS_INTR)
		scan_registers(parser, attr->interrupt_registers, rare, KS_REGISTERS_INTERRUPT);
	rare->physical_address = scan_word_if(parser, parts & SAMPLE_PHYS_ADDR);
	scan_word_if(parser, parts & SAMPLE_CGROUP);
	rare->data_page_size = scan_word_if(parser, parts & SAMPLE_DATA_PAGE_SIZE);
	rare->code_page_size = scan_word_if(parser, parts & SAMPLE_CODE_PAGE_SIZE);
	if (parts & SAMPLE_AUX)
		scan_list(parser, scan_number(parser, 8), 1);
}

bool ks_perf_find_parts(struct ks_perf_parts *parts, const struct ks_perf_attr *attr,
			struct ks_bytes record, bool swap)
{
	static const struct ks_perf_rare_parts none = { .data_source = KS_NO_DATA_SOURCE };
	size_t fixed_size = attr->in_sample.size;
	struct parser parser = { { record.data + fixed_size, record.size - fixed_size },
				 swap,
				 false };
	bool has_rare_parts = attr->parts & ~(uint64_t)COMMON_PARTS;
	struct ks_perf_list raw;

	parts->rare = &none;
	if (has_rare_parts) {
		parts->rare_storage = none;
		parts->rare = &parts->rare_storage;
	}
	if (attr->parts & SAMPLE_READ)
		scan_values(&parser, attr->read_parts, &parts->rare_storage);
	parts->callchain =
		scan_list(&parser, attr->parts & SAMPLE_CALLCHAIN ? scan_number(&parser, 8) : 0, 8);
	raw = scan_list(&parser, attr->parts & SAMPLE_RAW ? scan_number(&parser, 4) : 0, 1);
	parts->raw = (struct ks_bytes){ raw.data, raw.count };
	if (has_rare_parts)
		scan_after_raw(&parser, attr, &parts->rare_storage);
	if (KS_UNLIKELY(attr->has_stack_ids))
		parts->stack_id =
			scan_word_if(&parser, !parts->callchain.count && parser.rest.size == 8);
	return !parser.failed &&
	       (parser.rest.size < 8 || (attr->parts & ~(uint64_t)SAMPLE_KNOWN_PARTS));
}

bool ks_perf_find_off_cpu(struct ks_perf_off_cpu *off_cpu, struct ks_bytes raw, uint64_t time,
			  bool swap)
{
	struct parser parser = { raw, swap, false };
	uint64_t task = scan_number(&parser, 8);
	/* perf's BPF program has the process in the upper half, and perf's sums in the lower. */
	unsigned pid_shift = time < FIRST_OFF_CPU_SUM_TIME ? 32 : 0;

	off_cpu->pid = (int32_t)(task >> pid_shift);
	off_cpu->tid = (int32_t)(task >> (32 - pid_shift));
	off_cpu->duration = scan_number(&parser, 8);
	off_cpu->callchain = scan_list(&parser, scan_number(&parser, 8), 8);
	return !parser.failed;
}
