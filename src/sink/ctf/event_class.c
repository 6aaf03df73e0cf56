#include "sink/ctf/event_class.h"

#include <linux/perf_event.h>

#include "kstrace/base/text.h"
#include "kstrace/model/input.h"
#include "kstrace/sink/field_names.h"

#define IN_SAMPLE(member) .origin = KS_CTF_SAMPLE, .offset = offsetof(struct ks_sample, member)
#define IN_READING(member) \
	.origin = KS_CTF_READING, .offset = offsetof(struct ks_counter_reading, member)

/* In perf's order, each with the sample_type bits that enable it. */
static const struct {
	uint64_t bits;
	struct ks_ctf_member member;
} sample_members[] = {
	{ PERF_SAMPLE_IP, { "perf_ip", IN_SAMPLE(at.ip), .size = 8, .is_hex = true } },
	{ PERF_SAMPLE_TID, { "perf_tid", .origin = KS_CTF_TID, .size = 4, .is_signed = true } },
	{ PERF_SAMPLE_TID, { "perf_pid", .origin = KS_CTF_PID, .size = 4, .is_signed = true } },
	{ PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER, { "perf_id", IN_SAMPLE(id), .size = 8 } },
	{ PERF_SAMPLE_STREAM_ID, { "perf_stream_id", IN_SAMPLE(stream_id), .size = 8 } },
	{ PERF_SAMPLE_PERIOD, { "perf_period", IN_SAMPLE(period), .size = 8 } },
	{ PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
	  { "perf_weight", IN_SAMPLE(weight), .size = 8 } },
	{ PERF_SAMPLE_DATA_SRC, { "perf_data_src", IN_SAMPLE(data_source), .size = 8 } },
	{ PERF_SAMPLE_TRANSACTION, { "perf_transaction", IN_SAMPLE(transaction), .size = 8 } },
	{ PERF_SAMPLE_ADDR, { "perf_addr", IN_SAMPLE(address), .size = 8, .is_hex = true } },
	{ PERF_SAMPLE_CALLCHAIN,
	  { "perf_callchain", "perf_callchain_size", KS_CTF_CALLCHAIN, .size = 8,
	    .is_hex = true } },
};

static const struct ks_ctf_member reading_members[] = {
	{ "perf_tid", .origin = KS_CTF_TID, .size = 4, .is_signed = true },
	{ "value", IN_READING(value), .size = 8 },
	{ "time_enabled", IN_READING(time_enabled), .size = 8 },
	{ "time_running", IN_READING(time_running), .size = 8 },
};

/* Only the data of a trace.dat tells whether it has stacks, so its events all have room for one. */
static uint64_t sample_bits(const struct ks_event_type *type)
{
	size_t offset = offsetof(struct perf_event_attr, sample_type);

	if (type->attr.size >= offset + sizeof(uint64_t))
		return ks_load64(type->attr.data + offset, false);
	return PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN |
	       (type->is_tracepoint ? 0 : PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD);
}

static void add_field(struct ks_ctf_class *class, const struct ks_field *field)
{
	bool is_bytes = field->kind == KS_FIELD_BYTES;
	bool is_address = strchr(field->c_type, '*') || strstr(field->c_type, "long");

	class->members[class->member_count++] = (struct ks_ctf_member){
		/* Readers of perf's output see `__syscall_nr` as `_syscall_nr`. */
		.name = field->name + (field->name[0] == '_' && field->name[1]),
		.field = field,
		.size = field->element_size,
		.is_signed = field->is_signed && !is_bytes,
		.is_hex = is_bytes || (is_address && !field->is_signed),
	};
}

static void add_event_members(struct ks_ctf_class *class, bool with_callchains)
{
	const struct ks_event_type *type = class->type;
	uint64_t bits =
		sample_bits(type) & ~(uint64_t)(with_callchains ? 0 : PERF_SAMPLE_CALLCHAIN);

	for (size_t i = 0; i < KS_COUNT(sample_members); i++)
		if (bits & sample_members[i].bits)
			class->members[class->member_count++] = sample_members[i].member;
	for (size_t i = 0; i < type->common_field_count; i++)
		add_field(class, &type->common_fields[i]);
	for (size_t i = 0; i < type->field_count; i++)
		add_field(class, &type->fields[i]);
}

static struct ks_error *claim_name(struct ks_namer *namer, struct ks_arena *arena,
				   const char **name, const char *suffix)
{
	KS_AUTOBUFFER wanted = { 0 };
	const char *taken;

	ks_buffer_printf(&wanted, "%s%s", *name, suffix);
	KS_TRY(ks_buffer_check(&wanted));
	KS_TRY_ALLOC(taken = ks_namer_take(namer, ks_buffer_string(&wanted)));
	KS_TRY_ALLOC(*name = ks_arena_string(arena, taken, strlen(taken)));
	return NULL;
}

static bool is_sequence(const struct ks_field *field)
{
	return field && field->kind != KS_FIELD_TEXT && field->place != KS_PLACE_FIXED;
}

/* perf's own members choose first, then the fields, and last the generated length members. */
static struct ks_error *make_names_unique(struct ks_ctf_class *class, struct ks_arena *arena)
{
	KS_AUTONAMER namer = { .naming = KS_NAMING_CTF };
	struct ks_ctf_member *end = class->members + class->member_count;

	for (struct ks_ctf_member *member = class->members; member < end; member++) {
		KS_TRY(claim_name(&namer, arena, &member->name, ""));
		if (member->length_name)
			KS_TRY(claim_name(&namer, arena, &member->length_name, ""));
	}
	for (struct ks_ctf_member *member = class->members; member < end; member++) {
		if (is_sequence(member->field)) {
			member->length_name = member->name;
			KS_TRY(claim_name(&namer, arena, &member->length_name, "_size"));
		}
	}
	return NULL;
}

struct ks_error *ks_ctf_class_create(const struct ks_record *record, bool with_callchains,
				     struct ks_arena *arena, struct ks_ctf_class **created)
{
	const struct ks_event_type *type = record->type;
	size_t room = KS_COUNT(sample_members) + type->common_field_count + type->field_count;
	struct ks_ctf_class *class = ks_arena_alloc(arena, sizeof(*class));

	KS_TRY_ALLOC(class);
	*class = (struct ks_ctf_class){ .type = type, .has_cpu = record->cpu != KS_NO_CPU };
	KS_TRY_ALLOC(class->members = ks_arena_alloc(arena, room * sizeof(*class->members)));
	if (record->kind == KS_RECORD_STAT) {
		memcpy(class->members, reading_members, sizeof(reading_members));
		class->member_count = KS_COUNT(reading_members);
	} else {
		add_event_members(class, with_callchains);
	}
	*created = class;
	return make_names_unique(class, arena);
}

static void encode_count(size_t count, struct ks_buffer *out)
{
	uint32_t word = (uint32_t)count;

	ks_buffer_append(out, &word, sizeof(word));
}

/* A NUL ends a CTF string, so one inside a binary field is escaped. */
static void encode_string(struct ks_bytes text, struct ks_buffer *out)
{
	const uint8_t *end = text.data + text.size;
	const uint8_t *rest = text.data;

	for (const uint8_t *nul; (nul = memchr(rest, '\0', (size_t)(end - rest))); rest = nul + 1) {
		ks_text_append(out, rest, (size_t)(nul - rest), KS_TEXT_UTF8);
		ks_buffer_puts(out, "\\x00");
	}
	ks_text_append(out, rest, (size_t)(end - rest), KS_TEXT_UTF8);
	ks_buffer_putc(out, '\0');
}

static void encode_field(const struct ks_ctf_member *member, const struct ks_record *record,
			 struct ks_buffer *out)
{
	const struct ks_field *field = member->field;
	struct ks_bytes bytes;

	if (field->kind == KS_FIELD_TEXT) {
		encode_string(ks_field_text(field, record->payload, record->size), out);
		return;
	}
	bytes = ks_field_bytes(field, record->payload, record->size);
	if (member->length_name)
		encode_count(bytes.size / member->size, out);
	if (!field->swap)
		ks_buffer_append(out, bytes.data, bytes.size);
	for (size_t i = 0; field->swap && i < bytes.size; i++)
		ks_buffer_putc(out, (char)bytes.data[i ^ (member->size - 1)]);
}

/* An inlined function has the address of the frame after it, and CTF has only addresses. */
static bool repeats_address(const struct ks_callchain *callchain, size_t index)
{
	const struct ks_frame *frame = &callchain->frames[index];

	return ks_frame_is_inlined(*frame) && index + 1 < callchain->depth &&
	       frame[1].ip == frame->ip;
}

static void encode_callchain(const struct ks_callchain *callchain, struct ks_buffer *out)
{
	size_t depth = callchain ? callchain->depth : 0;
	size_t count = 0;

	for (size_t i = 0; i < depth; i++)
		count += !repeats_address(callchain, i);
	encode_count(count, out);
	for (size_t i = 0; i < depth; i++)
		if (!repeats_address(callchain, i))
			ks_buffer_append(out, &callchain->frames[i].ip, sizeof(uint64_t));
}

void ks_ctf_class_encode(const struct ks_ctf_class *class, const struct ks_record *record,
			 struct ks_buffer *out)
{
	struct ks_sample neutral;

	for (size_t i = 0; i < class->member_count; i++) {
		const struct ks_ctf_member *member = &class->members[i];

		switch (member->origin) {
		case KS_CTF_FIELD:
			encode_field(member, record, out);
			break;
		case KS_CTF_TID:
			ks_buffer_append(out, &record->tid, sizeof(record->tid));
			break;
		case KS_CTF_PID:
			ks_buffer_append(out, &record->pid, sizeof(record->pid));
			break;
		case KS_CTF_SAMPLE:
			ks_buffer_append(out,
					 (const char *)ks_record_sample(record, &neutral) +
						 member->offset,
					 sizeof(uint64_t));
			break;
		case KS_CTF_READING:
			ks_buffer_append(out, (const char *)record->reading + member->offset,
					 sizeof(uint64_t));
			break;
		case KS_CTF_CALLCHAIN:
			encode_callchain(record->callchain, out);
			break;
		}
	}
}
