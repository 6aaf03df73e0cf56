/* The members of one kind of CTF event: the one list that both metadata and data follow. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/record.h"

enum ks_ctf_origin {
	KS_CTF_FIELD,
	KS_CTF_TID,
	KS_CTF_PID,
	KS_CTF_SAMPLE,	/* a uint64_t in struct ks_sample */
	KS_CTF_READING, /* a uint64_t in struct ks_counter_reading */
	KS_CTF_CALLCHAIN,
};

struct ks_ctf_member {
	const char *name;	 /* an identifier, unique in its class */
	const char *length_name; /* of the 32-bit count before a sequence; else NULL */
	enum ks_ctf_origin origin;
	size_t offset; /* in the sample or the reading */
	const struct ks_field *field;
	unsigned size; /* of an integer or an element */
	bool is_signed;
	bool is_hex;
};

struct ks_ctf_class {
	uint32_t id;
	const struct ks_event_type *type;
	bool has_cpu; /* which decides its stream class */
	struct ks_ctf_member *members;
	size_t member_count;
};

/* Makes the class for records like `record`, an event or a counter's reading, in `arena`. */
struct ks_error *ks_ctf_class_create(const struct ks_record *record, bool with_callchains,
				     struct ks_arena *arena, struct ks_ctf_class **created);

/* Appends the members' values, packed and in the host's byte order. */
void ks_ctf_class_encode(const struct ks_ctf_class *class, const struct ks_record *record,
			 struct ks_buffer *out);
