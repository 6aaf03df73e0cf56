/* From a sample record to events. */
#include "source/perfdata/deferred.h"
#include "source/perfdata/hiperf.h"
#include "source/perfdata/reader.h"
#include "source/perfdata/sample_parts.h"

#define SOFTWARE_PAGE_FAULTS 2
#define SOFTWARE_MINOR_FAULTS 5
#define SOFTWARE_MAJOR_FAULTS 6
#define HARDWARE_BRANCHES 4
#define REGISTERS_ABI_64 2
#define BRANCH_HAS_NEW_TYPE 15

struct sample {
	struct ks_perf_reader *reader;
	const struct ks_perf_attr *attr;
	const struct ks_perf_thread *thread;
	int32_t pid;
	int32_t tid;
	uint64_t ip;
	unsigned cpu_mode;
	struct ks_perf_parts parts;
};

/* A sample that read several counters is an event of each. */
struct counter {
	const struct ks_perf_attr *attr;
	uint64_t id;
	uint64_t period;
};

static uint64_t word_at(const struct sample *sample, uint8_t offset, uint64_t otherwise)
{
	return offset ? ks_load64(sample->reader->record + offset, sample->reader->swap)
		      : otherwise;
}

static uint64_t word_in(const struct sample *sample, struct ks_perf_list list, size_t index)
{
	return ks_load64(list.data + 8 * index, sample->reader->swap);
}

static const struct ks_map *find_in_kernel(struct ks_perf_reader *reader, uint64_t ip)
{
	const struct ks_map *map = ks_address_space_find(&reader->kernel_space, ip);

	return map ? map : ks_perf_kernel_beyond_text(&reader->recording->dsos, ip);
}

static const struct ks_map *prefer_jit_code(const struct sample *sample, struct ks_frame frame)
{
	struct ks_dso *jitdump = sample->thread->main->jitdump;

	return KS_UNLIKELY(jitdump)
		       ? ks_perf_find_jit_code(jitdump, frame, sample->reader->entry->time)
		       : frame.map;
}

static struct ks_frame locate(const struct sample *sample, unsigned cpu_mode, uint64_t ip)
{
	struct ks_frame frame = { .ip = ip };

	if (cpu_mode == KS_CPU_MODE_KERNEL)
		frame.map = find_in_kernel(sample->reader, ip);
	if (cpu_mode != KS_CPU_MODE_USER)
		return frame;
	frame.map = ks_address_space_find(&sample->thread->main->space, ip);
	frame.map = prefer_jit_code(sample, frame);
	return frame;
}

/* For an address that need not be on the side where the sample was taken. */
static struct ks_frame locate_anywhere(const struct sample *sample, uint64_t ip)
{
	struct ks_frame frame = locate(sample, KS_CPU_MODE_USER, ip);

	return frame.map ? frame : locate(sample, KS_CPU_MODE_KERNEL, ip);
}

static unsigned cpu_mode_of_context(uint64_t context)
{
	if (context == CONTEXT_KERNEL)
		return KS_CPU_MODE_KERNEL;
	return context == CONTEXT_USER || context == CONTEXT_USER_DEFERRED ? KS_CPU_MODE_USER
									   : KS_CPU_MODE_UNKNOWN;
}

/* With --call-graph lbr, the processor's record of calls stands for the user's stack. */
static void add_recorded_calls(const struct sample *sample, struct ks_callchain *chain, size_t most)
{
	struct ks_perf_list calls = sample->parts.rare->branches;

	if (chain->depth < most)
		chain->frames[chain->depth++] =
			locate(sample, KS_CPU_MODE_USER, word_in(sample, calls, 1));
	for (size_t i = 0; i < calls.count && chain->depth < most; i++)
		chain->frames[chain->depth++] =
			locate(sample, KS_CPU_MODE_USER, word_in(sample, calls, 3 * i));
}

static struct ks_callchain *make_callchain(const struct sample *sample, struct ks_arena *arena)
{
	struct ks_perf_list ips = sample->parts.callchain;
	size_t calls = sample->attr->branch_options & BRANCH_CALL_STACK
			       ? sample->parts.rare->branches.count
			       : 0;
	size_t most = KS_MIN(ips.count + calls, sample->reader->plan->max_stack);
	struct ks_callchain *chain = ks_callchain_create(arena, most);
	uint64_t context = CONTEXT_USER;

	if (!chain)
		return NULL;
	for (size_t i = 0; i < ips.count && chain->depth < most; i++) {
		uint64_t ip = word_in(sample, ips, i);

		if (ip == CONTEXT_USER && calls) {
			add_recorded_calls(sample, chain, most);
			break;
		}
		if (ip == CONTEXT_USER_DEFERRED && i + 2 == ips.count &&
		    sample->reader->joins_deferred) {
			chain->frames[chain->depth++] =
				(struct ks_frame){ .ip = word_in(sample, ips, i + 1),
						   .map = &ks_perf_cookie_map };
			break;
		}
		if (ip >= CONTEXT_FIRST) {
			context = ip;
			continue;
		}
		if (chain->kernel_depth == chain->depth &&
		    (context == CONTEXT_KERNEL || context == CONTEXT_GUEST_KERNEL))
			chain->kernel_depth++;
		chain->frames[chain->depth++] = locate(sample, cpu_mode_of_context(context), ip);
	}
	return chain;
}

/* Some recorders keep the stack dump although they have unwound it. */
static bool needs_unwinding(const struct sample *sample)
{
	struct ks_perf_list ips = sample->parts.callchain;

	if (!(sample->attr->parts & SAMPLE_STACK_USER) ||
	    !(sample->attr->parts & SAMPLE_CALLCHAIN) ||
	    !sample->parts.rare->registers[KS_REGISTERS_USER].count)
		return false;
	for (size_t i = 0; i + 1 < ips.count; i++)
		if (cpu_mode_of_context(word_in(sample, ips, i)) == KS_CPU_MODE_USER)
			return false;
	return true;
}

/* Points `cursor` at a part of the current record; NULL if the file does not have it as it is. */
static const struct ks_cursor *find_in_file(const struct ks_perf_reader *reader,
					    struct ks_bytes part, struct ks_cursor *cursor)
{
	uint64_t position = reader->entry->position + (uint64_t)(part.data - reader->record);

	if (reader->scanner.copies_records || !part.size)
		return NULL;
	*cursor = ks_perf_files_cursor(&reader->recording->files, position, position + part.size);
	return cursor;
}

static void warn_of_missing_architecture(struct ks_perf_reader *reader)
{
	if (!reader->has_warned_of_architecture)
		ks_perf_note(reader->recording, KS_NOTE_WARNING,
			     "its stack dumps are not unwound, because the %s, which names the "
			     "architecture, is missing",
			     reader->recording->has_pipe_format ? "feature record"
								: "end of the file");
	reader->has_warned_of_architecture = true;
}

static struct ks_error *unwind(const struct sample *sample, struct ks_batch *batch,
			       const struct ks_callchain **chain)
{
	struct ks_perf_reader *reader = sample->reader;
	const struct ks_perf_rare_parts *rare = sample->parts.rare;
	struct ks_stack_dump dump = {
		.architecture = reader->recording->input->architecture,
		.is_64_bit = rare->register_abis[KS_REGISTERS_USER] == REGISTERS_ABI_64,
		.swap = reader->swap,
		.is_full = rare->is_stack_full,
		.register_mask = sample->attr->user_registers,
		.registers = rare->registers[KS_REGISTERS_USER].data,
		.stack = rare->stack,
		.space = &sample->thread->main->space,
	};
	struct ks_callchain *unwound;
	struct ks_cursor in_file;

	if (!dump.architecture) {
		warn_of_missing_architecture(reader);
		return NULL;
	}
	if (!reader->unwind_queue)
		KS_TRY_ALLOC(
			reader->unwind_queue = ks_perf_unwind_queue_create(
				reader->plan->workers, &reader->mappings, reader->plan->max_stack));
	KS_TRY(ks_perf_unwind_queue_add(reader->unwind_queue, &dump,
					find_in_file(reader, dump.stack, &in_file), batch, chain));
	if (!sample->thread->main->jitdump)
		return NULL;
	KS_TRY(ks_perf_unwind_queue_flush(reader->unwind_queue));
	unwound = (struct ks_callchain *)*chain;
	for (size_t i = unwound->depth - unwound->unwound; i < unwound->depth; i++)
		unwound->frames[i].map = prefer_jit_code(sample, unwound->frames[i]);
	return NULL;
}

static struct ks_error *add_callchain(const struct sample *sample, struct ks_batch *batch,
				      struct ks_record *record)
{
	bool has_dump = needs_unwinding(sample);

	if (!sample->parts.callchain.count && !has_dump)
		return NULL;
	KS_TRY_ALLOC(record->callchain = make_callchain(sample, &batch->arena));
	return has_dump ? unwind(sample, batch, &record->callchain) : NULL;
}

static struct ks_branch branch_at(const struct sample *sample, size_t index)
{
	struct ks_perf_list branches = sample->parts.rare->branches;
	bool big_endian = sample->reader->recording->input->big_endian;
	uint64_t flags = word_in(sample, branches, 3 * index + 2);
	uint64_t type = bit_field(flags, 20, 4, big_endian);

	if (type == BRANCH_HAS_NEW_TYPE)
		type += 1 + bit_field(flags, 26, 4, big_endian);
	return (struct ks_branch){
		.from = locate_anywhere(sample, word_in(sample, branches, 3 * index)),
		.to = locate_anywhere(sample, word_in(sample, branches, 3 * index + 1)),
		.is_mispredicted = bit_field(flags, 0, 1, big_endian),
		.is_predicted = bit_field(flags, 1, 1, big_endian),
		.is_in_transaction = bit_field(flags, 2, 1, big_endian),
		.is_abort = bit_field(flags, 3, 1, big_endian),
		.cycles = (uint16_t)bit_field(flags, 4, 16, big_endian),
		.type = type,
		.speculation = bit_field(flags, 24, 2, big_endian),
		.is_not_taken = bit_field(flags, 33, 1, big_endian),
	};
}

static void fill_lists(const struct sample *sample, struct ks_sample *detail)
{
	const struct ks_perf_rare_parts *rare = sample->parts.rare;
	const uint64_t masks[] = { [KS_REGISTERS_INTERRUPT] = sample->attr->interrupt_registers,
				   [KS_REGISTERS_USER] = sample->attr->user_registers };
	struct ks_read_value *value = (struct ks_read_value *)ks_sample_values(detail);
	struct ks_branch *branch = (struct ks_branch *)ks_sample_branches(detail);
	uint64_t *registers = (uint64_t *)ks_sample_registers(detail, KS_REGISTERS_INTERRUPT);

	for (size_t i = 0; i < rare->values.count; i++)
		value[i] = ks_perf_value_at(sample->attr, rare->values, i, sample->reader->swap);
	for (size_t i = 0; i < rare->branches.count; i++)
		branch[i] = branch_at(sample, i);
	for (size_t set = 0; set < KS_REGISTER_SETS; set++) {
		detail->register_masks[set] = rare->registers[set].count ? masks[set] : 0;
		detail->register_abis[set] = rare->register_abis[set];
		for (size_t i = 0; i < rare->registers[set].count; i++)
			*registers++ = word_in(sample, rare->registers[set], i);
	}
}

/* Page faults, and Intel's branch trace store, which samples every branch. */
static bool has_target(const struct ks_perf_attr *attr)
{
	if (!(attr->parts & SAMPLE_ADDR))
		return false;
	if (attr->kind == ATTR_SOFTWARE)
		return attr->config == SOFTWARE_PAGE_FAULTS ||
		       attr->config == SOFTWARE_MINOR_FAULTS ||
		       attr->config == SOFTWARE_MAJOR_FAULTS;
	return attr->kind == ATTR_HARDWARE && attr->config == HARDWARE_BRANCHES &&
	       attr->period == 1;
}

static const struct ks_sample *make_detail(const struct sample *sample,
					   const struct counter *counter, struct ks_arena *arena)
{
	const struct ks_perf_reader *reader = sample->reader;
	const struct ks_perf_rare_parts *rare = sample->parts.rare;
	const struct ks_perf_attr *attr = sample->attr;
	bool is_weight_split = attr->parts & SAMPLE_WEIGHT_STRUCT;
	size_t lists_size =
		rare->values.count * sizeof(struct ks_read_value) +
		rare->branches.count * sizeof(struct ks_branch) +
		(rare->registers[0].count + rare->registers[1].count) * sizeof(uint64_t);
	struct ks_sample *detail = ks_arena_alloc(arena, sizeof(*detail) + lists_size);

	if (!detail)
		return NULL;
	*detail = (struct ks_sample){
		.size = (uint32_t)(sizeof(*detail) + lists_size),
		.cpu_mode = (uint8_t)sample->cpu_mode,
		.has_time_enabled = counter->attr->read_parts & READ_TIME_ENABLED,
		.has_time_running = counter->attr->read_parts & READ_TIME_RUNNING,
		.has_target = has_target(counter->attr),
		.value_count = (uint16_t)rare->values.count,
		.branch_count = (uint16_t)rare->branches.count,
		.instruction_latency = is_weight_split ? (uint16_t)(rare->weight >> 32) : 0,
		.retire_latency = is_weight_split ? (uint16_t)(rare->weight >> 48) : 0,
		.register_abis = { 0, 0 },
		.at = locate(sample, sample->cpu_mode, sample->ip),
		.target_map = NULL,
		.period = counter->period,
		.address = word_at(sample, attr->in_sample.address, 0),
		.physical_address = rare->physical_address,
		.data_page_size = rare->data_page_size,
		.code_page_size = rare->code_page_size,
		.weight = is_weight_split ? (uint32_t)rare->weight : rare->weight,
		.transaction = rare->transaction,
		.data_source = rare->data_source,
		.id = counter->id,
		.stream_id = word_at(sample, attr->in_sample.stream_id, 0),
		.time_enabled = rare->time_enabled,
		.time_running = rare->time_running,
		.register_masks = { 0, 0 },
		.who = ks_perf_identity(&reader->threads, sample->thread),
	};
	if (detail->has_target)
		detail->target_map = locate_anywhere(sample, detail->address).map;
	if (lists_size)
		fill_lists(sample, detail);
	return detail;
}

/* Another processor has read the batch's memory last. */
static inline void prefetch_room(const struct ks_batch *batch)
{
	const size_t records_ahead = 8, bytes_ahead = 512;

	if (batch->count + records_ahead < KS_BATCH_RECORDS)
		__builtin_prefetch(&batch->records[batch->count + records_ahead], 1);
	if (batch->arena.room > bytes_ahead + 64) {
		__builtin_prefetch(batch->arena.next + bytes_ahead, 1);
		__builtin_prefetch(batch->arena.next + bytes_ahead + 64, 1);
	}
}

static inline struct ks_error *add_event(const struct sample *sample, const struct counter *counter,
					 struct ks_batch *batch)
{
	struct ks_perf_reader *reader = sample->reader;
	const struct ks_event_type *type = counter->attr->type;
	unsigned want = type ? reader->plan->wants[type->index] : 0;
	struct ks_record *record = &batch->records[batch->count];
	struct ks_bytes raw = sample->parts.raw;

	/* A tracepoint in a group has samples of its own, with its own fields. */
	if (!want || (type->is_tracepoint && counter->attr != sample->attr))
		return NULL;
	if (KS_UNLIKELY(!ks_event_type_fits(type, raw.data, raw.size)))
		return ks_error_input("is too short for the fields of %s", type->full_name);
	prefetch_room(batch);
	/* Made in place: copying the result of ks_perf_record() would stall on its small stores. */
	*record = (struct ks_record){
		.kind = KS_RECORD_EVENT,
		.ts = reader->entry->time,
		.key = ks_record_key(reader->recording->input->index, reader->entry->position) +
		       reader->parts_done,
		.type = type,
		.comm = sample->thread->comm.name,
		.size = (uint32_t)raw.size,
		.cpu = reader->entry->cpu,
		.pid = sample->pid,
		.tid = sample->tid,
		.instance = reader->recording->instance->index,
	};
	KS_TRY_ALLOC(record->payload = ks_arena_copy(&batch->arena, raw.data, raw.size));
	if ((want & KS_WANT_CALLCHAIN) && reader->plan->max_stack)
		KS_TRY(add_callchain(sample, batch, record));
	if (want & KS_WANT_SAMPLE)
		KS_TRY_ALLOC(record->sample = make_detail(sample, counter, &batch->arena));
	reader->time_by_cpu[record->cpu + 1] = record->ts;
	ks_batch_add(batch);
	return NULL;
}

/* A counter's period is its increase since it was last read. */
static struct ks_error *counter_of_value(const struct sample *sample, struct ks_read_value value,
					 struct counter *counter)
{
	struct ks_perf_reader *reader = sample->reader;
	/* An inherited counter counts for each thread apart. On a CPU's, the flag means nothing. */
	bool is_per_thread = sample->attr->flags & ATTR_INHERIT && !sample->attr->is_cpu_wide;
	uint64_t thread = is_per_thread ? (uint32_t)sample->tid : 0;
	uint64_t key = value.id ^ thread << 32;
	uint64_t *total = ks_table_find(&reader->totals, key);

	*counter = (struct counter){ ks_table_find(&reader->recording->attrs.by_id, value.id),
				     value.id, 0 };
	if (!counter->attr)
		return ks_error_input("reads a counter that the header does not describe");
	if (!total) {
		KS_TRY_ALLOC(total = ks_arena_zalloc(&reader->arena, sizeof(*total)));
		KS_TRY_ALLOC(ks_table_set(&reader->totals, key, total));
	}
	counter->period = value.value - *total;
	*total = value.value;
	return NULL;
}

static struct ks_error *add_event_of_each_counter(const struct sample *sample,
						  struct ks_batch *batch)
{
	struct ks_perf_reader *reader = sample->reader;
	struct ks_perf_list values = sample->parts.rare->values;

	for (; reader->parts_done < values.count && !ks_batch_is_full(batch);
	     reader->parts_done++) {
		struct counter counter;

		KS_TRY(counter_of_value(
			sample,
			ks_perf_value_at(sample->attr, values, reader->parts_done, reader->swap),
			&counter));
		if (counter.period)
			KS_TRY(add_event(sample, &counter, batch));
	}
	reader->is_unfinished = reader->parts_done < values.count;
	return NULL;
}

static struct ks_error *add_off_cpu_event(struct sample *sample, struct ks_batch *batch)
{
	struct ks_perf_reader *reader = sample->reader;
	struct ks_perf_off_cpu off_cpu;
	struct counter counter;

	if (!ks_perf_find_off_cpu(&off_cpu, sample->parts.raw, reader->entry->time, reader->swap))
		return ks_error_input("is too short for an off-CPU sample");
	sample->pid = off_cpu.pid;
	sample->tid = off_cpu.tid;
	sample->parts.callchain = off_cpu.callchain;
	/* The callchain begins with a context marker. */
	sample->ip = off_cpu.callchain.count > 1 ? word_in(sample, off_cpu.callchain, 1) : 0;
	sample->cpu_mode = KS_CPU_MODE_USER;
	KS_TRY_ALLOC(sample->thread =
			     ks_perf_threads_get(&reader->threads, sample->pid, sample->tid));
	counter = (struct counter){ sample->attr, word_at(sample, sample->attr->in_sample.id, 0),
				    off_cpu.duration };
	return add_event(sample, &counter, batch);
}

static struct ks_error *expand_stack_id(struct sample *sample)
{
	struct ks_perf_reader *reader = sample->reader;

	if (!reader->expanded_stack)
		KS_TRY_ALLOC(reader->expanded_stack = ks_arena_alloc(
				     &reader->arena, KS_HIPERF_MAX_CALLCHAIN * sizeof(uint64_t)));
	sample->parts.callchain =
		(struct ks_perf_list){ (const uint8_t *)reader->expanded_stack,
				       ks_hiperf_expand_stack(reader->recording, sample->pid,
							      sample->parts.stack_id,
							      reader->expanded_stack) };
	return NULL;
}

struct ks_error *ks_perf_take_sample(struct ks_perf_reader *reader, struct ks_batch *batch)
{
	const struct ks_perf_attr *attr = reader->entry->attr;
	const struct ks_perf_offsets *offsets = &attr->in_sample;
	struct ks_bytes record = { reader->record, reader->entry->size };
	struct sample sample;
	struct counter whole;

	sample.reader = reader;
	sample.attr = attr;
	if (KS_UNLIKELY(!ks_perf_find_parts(&sample.parts, attr, record, reader->swap)))
		return ks_error_input("is a sample whose fields do not add up to its size");
	if (KS_UNLIKELY(attr->has_off_cpu_payload))
		return add_off_cpu_event(&sample, batch);
	sample.ip = word_at(&sample, offsets->ip, 0);
	sample.cpu_mode = record_header_at(record.data, reader->swap).misc & MISC_CPU_MODE;
	sample.pid =
		offsets->task ? (int32_t)ks_load32(record.data + offsets->task, reader->swap) : -1;
	sample.tid = offsets->task
			     ? (int32_t)ks_load32(record.data + offsets->task + 4, reader->swap)
			     : -1;
	KS_TRY_ALLOC(sample.thread = ks_perf_threads_get(&reader->threads, sample.pid, sample.tid));
	if (KS_UNLIKELY(attr->has_stack_ids) && sample.parts.stack_id)
		KS_TRY(expand_stack_id(&sample));
	if ((attr->parts & SAMPLE_READ) && (attr->read_parts & READ_ID))
		return add_event_of_each_counter(&sample, batch);
	whole = (struct counter){ attr, word_at(&sample, offsets->id, 0),
				  word_at(&sample, offsets->period, attr->period) };
	return add_event(&sample, &whole, batch);
}
