#include "sink/ctf/metadata.h"

#include <inttypes.h>

#include "kstrace/base/text.h"
#include "sink/ctf/packets.h"

#define PERF_RECORDER "perf "

static void append_setting(struct ks_buffer *out, const char *name, const char *value)
{
	KS_AUTOBUFFER text = { 0 };

	if (!value)
		return;
	ks_text_puts(&text, value, KS_TEXT_TERMINAL);
	out->failed |= text.failed;
	ks_buffer_printf(out, "\t%s = \"", name);
	for (size_t i = 0; i < text.size; i++) {
		if (text.data[i] == '"' || text.data[i] == '\\')
			ks_buffer_putc(out, '\\');
		ks_buffer_putc(out, text.data[i]);
	}
	ks_buffer_puts(out, "\";\n");
}

static void describe_types(struct ks_buffer *out)
{
	for (unsigned bits = 8; bits <= 64; bits *= 2) {
		ks_buffer_printf(
			out,
			"typealias integer { size = %u; align = 8; signed = true; } := int%u_t;\n"
			"typealias integer { size = %u; align = 8; signed = false; } := uint%u_t;\n"
			"typealias integer { size = %u; align = 8; signed = false; base = 16; } := "
			"hex%u_t;\n",
			bits, bits, bits, bits, bits, bits);
	}
}

static void describe_environment(const struct ks_input *input, struct ks_buffer *out)
{
	ks_buffer_puts(out, "\nenv {\n");
	append_setting(out, "host", input->host);
	append_setting(out, "sysname", "Linux");
	append_setting(out, "release", input->kernel);
	if (input->recorder && ks_text_starts_with(input->recorder, PERF_RECORDER))
		append_setting(out, "version", input->recorder + strlen(PERF_RECORDER));
	append_setting(out, "machine", input->architecture);
	/* By these two Trace Compass knows what the events and fields are called. */
	append_setting(out, "domain", "kernel");
	append_setting(out, "tracer_name", "perf");
	append_setting(out, "recorder", input->recorder);
	append_setting(out, "trace_clock", input->clock);
	append_setting(out, "converter", "kstrace " KS_VERSION);
	ks_buffer_puts(out, "};\n");
}

static void describe_clock(const struct ks_input *input, struct ks_buffer *out)
{
	int64_t offset = input->has_wall_clock ? input->wall_clock_offset : 0;
	int64_t second = (int64_t)KS_NSEC_PER_SEC;
	int64_t rest = (offset % second + second) % second;

	ks_buffer_puts(out, "\nclock {\n\tname = perf_clock;\n");
	append_setting(out, "description",
		       input->clock_is_time ? "perf clock" : "counts, not nanoseconds");
	ks_buffer_printf(out,
			 "\tfreq = %" PRId64 ";\n\toffset_s = %" PRId64 ";\n\toffset = %" PRId64
			 ";\n"
			 "\tabsolute = %s;\n};\n\n",
			 second, offset / second - (offset % second < 0), rest,
			 input->has_wall_clock ? "TRUE" : "FALSE");
	ks_buffer_puts(out, "typealias integer { size = 64; align = 8; signed = false; "
			    "map = clock.perf_clock.value; } := timestamp_t;\n");
}

static void describe_stream_class(const struct ks_catalog *catalog, enum ks_ctf_stream_class id,
				  struct ks_buffer *out)
{
	ks_buffer_printf(out,
			 "\nstream {\n"
			 "\tid = %d;\n"
			 "\tevent.header := struct {\n"
			 "\t\tuint32_t id;\n"
			 "\t\ttimestamp_t timestamp;\n"
			 "\t};\n"
			 "\tpacket.context := struct {\n"
			 "\t\ttimestamp_t timestamp_begin;\n"
			 "\t\ttimestamp_t timestamp_end;\n"
			 "\t\tuint64_t content_size;\n"
			 "\t\tuint64_t packet_size;\n"
			 "\t\tuint64_t events_discarded;\n",
			 id);
	if (id == KS_CTF_WITH_CPU)
		ks_buffer_puts(out, "\t\tuint32_t cpu_id;\n");
	if (ks_ctf_names_inputs(catalog))
		ks_buffer_puts(out, "\t\tstring input;\n");
	if (ks_ctf_names_instances(catalog))
		ks_buffer_puts(out, "\t\tstring instance;\n");
	ks_buffer_puts(out, "\t};\n};\n");
}

void ks_ctf_describe_trace(const struct ks_catalog *catalog, struct ks_buffer *out)
{
	ks_buffer_puts(out, "/* CTF 1.8 */\n\n");
	describe_types(out);
	ks_buffer_printf(out,
			 "\ntrace {\n"
			 "\tmajor = 1;\n"
			 "\tminor = 8;\n"
			 "\tbyte_order = %s;\n"
			 "\tpacket.header := struct {\n"
			 "\t\tuint32_t magic;\n"
			 "\t\tuint32_t stream_id;\n"
			 "\t};\n"
			 "};\n",
			 KS_HOST_IS_BIG_ENDIAN ? "be" : "le");
	describe_environment(catalog->inputs.items[0], out);
	describe_clock(catalog->inputs.items[0], out);
	describe_stream_class(catalog, KS_CTF_WITH_CPU, out);
	describe_stream_class(catalog, KS_CTF_WITHOUT_CPU, out);
}

/* Readers drop a name's first underscore, which CTF offers as the way around its keywords. */
static void describe_member(const struct ks_ctf_member *member, struct ks_buffer *out)
{
	const char *sort = member->is_signed ? "int" : member->is_hex ? "hex" : "uint";
	const struct ks_field *field = member->field;

	if (field && field->kind == KS_FIELD_TEXT) {
		ks_buffer_printf(out, "\t\tstring _%s;\n", member->name);
		return;
	}
	if (member->length_name)
		ks_buffer_printf(out, "\t\tuint32_t _%s;\n", member->length_name);
	ks_buffer_printf(out, "\t\t%s%u_t _%s", sort, 8 * member->size, member->name);
	if (member->length_name)
		ks_buffer_printf(out, "[_%s]", member->length_name);
	else if (field && field->kind != KS_FIELD_INTEGER)
		ks_buffer_printf(out, "[%u]", field->size / member->size);
	ks_buffer_puts(out, ";\n");
}

void ks_ctf_describe_class(const struct ks_ctf_class *class, struct ks_buffer *out)
{
	ks_buffer_printf(out, "\nevent {\n\tid = %" PRIu32 ";\n", class->id);
	append_setting(out, "name", class->type->full_name);
	ks_buffer_printf(out, "\tstream_id = %d;\n\tfields := struct {\n",
			 class->has_cpu ? KS_CTF_WITH_CPU : KS_CTF_WITHOUT_CPU);
	for (size_t i = 0; i < class->member_count; i++)
		describe_member(&class->members[i], out);
	ks_buffer_puts(out, "\t};\n};\n");
}
