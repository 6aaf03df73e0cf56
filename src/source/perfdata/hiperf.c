#include "source/perfdata/hiperf.h"

#include "kstrace/base/text.h"

/* A node has an address, its caller's index and a kernel flag. An id has an index and a depth. */
#define ADDRESS_BITS 40
#define INDEX_BITS 23
#define INDEX_MASK ((1U << INDEX_BITS) - 1)
#define KERNEL_PREFIX (UINT64_MAX << ADDRESS_BITS)

/* An ELF file was 2 until a new type took that number. Later types are for script engines. */
enum file_type {
	FILE_KERNEL,
	FILE_MODULE,
	FILE_OLD_ELF,
	FILE_ELF
};

static struct ks_bytes read_string(struct ks_cursor *section)
{
	struct ks_cursor slice = ks_cursor_slice(section, ks_cursor_number(section, 4));
	const uint8_t *text = slice.memory + slice.position;

	return (struct ks_bytes){ text, strnlen((const char *)text, ks_cursor_left(&slice)) };
}

static bool has_thumb_bit(const char *architecture)
{
	return architecture && (ks_text_starts_with(architecture, "arm") ||
				ks_text_starts_with(architecture, "aarch64"));
}

static struct ks_error *read_file(struct ks_perf_recording *recording, struct ks_cursor *section)
{
	uint64_t address_mask = ~(uint64_t)has_thumb_bit(recording->input->architecture);
	struct ks_perf_dsos *dsos = &recording->dsos;
	struct ks_bytes path_text = read_string(section);
	uint64_t type = ks_cursor_number(section, 4);
	uint64_t code_address = ks_cursor_number(section, 8);
	uint64_t code_offset = ks_cursor_number(section, 8);
	struct ks_bytes id_text = read_string(section);
	const struct ks_name *path, *id;
	bool is_elf = type == FILE_OLD_ELF || type == FILE_ELF;

	for (uint64_t left = ks_cursor_number(section, 4); left && !section->failed; left--) {
		uint64_t address = ks_cursor_number(section, 8) & address_mask;
		uint64_t size = ks_cursor_number(section, 4);

		KS_TRY(ks_perf_embedded_add_symbol(&dsos->embedded, address, size,
						   read_string(section)));
	}
	if (section->failed || type > FILE_ELF)
		return ks_perf_embedded_end_file(&dsos->embedded, NULL, KS_PERF_ABSOLUTE, 0);
	KS_TRY_ALLOC(path = ks_names_intern(&dsos->strings, path_text.data, path_text.size));
	KS_TRY_ALLOC(id = ks_names_intern(&dsos->strings, id_text.data, id_text.size));
	/* The id becomes part of paths. */
	if (id->size > 2 && id->size == strspn(id->text, "0123456789abcdef"))
		KS_TRY(ks_perf_dsos_set_build_id(dsos, path, id, type == FILE_KERNEL));
	return ks_perf_embedded_end_file(&dsos->embedded, path,
					 type == FILE_KERNEL ? KS_PERF_ABSOLUTE
							     : KS_PERF_FROM_FILE_START,
					 is_elf ? code_address - code_offset : 0);
}

struct ks_error *ks_hiperf_read_symbols(struct ks_perf_recording *recording,
					struct ks_cursor *section)
{
	recording->input->recorder = "hiperf";
	for (uint64_t left = ks_cursor_number(section, 4); left && !section->failed; left--)
		KS_TRY(read_file(recording, section));
	/* Its kernel symbols have no sizes, so they are right only for sampled addresses. */
	if (recording->dsos.embedded.kernel && !recording->dsos.kallsyms)
		recording->input->kernel_map = NULL;
	return NULL;
}

static uint64_t node_key(uint64_t pid, uint64_t index)
{
	return pid << 32 | index;
}

struct ks_error *ks_hiperf_read_stacks(struct ks_perf_recording *recording,
				       struct ks_cursor *section)
{
	for (size_t i = 0; i < recording->attrs.list.count; i++)
		recording->attrs.list.items[i]->has_stack_ids = true;
	for (uint64_t tables = ks_cursor_number(section, 4); tables && !section->failed; tables--) {
		uint64_t pid = ks_cursor_number(section, 4);

		ks_cursor_skip(section, 4);
		for (uint64_t left = ks_cursor_number(section, 4); left && !section->failed;
		     left--) {
			uint64_t key = node_key(pid, ks_cursor_number(section, 4));
			uint64_t node = ks_cursor_number(section, 8);
			void *kept = ks_arena_copy(&recording->catalog->arena, &node, sizeof(node));

			KS_TRY_ALLOC(kept && (section->failed ||
					      ks_table_set(&recording->stack_nodes, key, kept)));
		}
	}
	return NULL;
}

size_t ks_hiperf_expand_stack(const struct ks_perf_recording *recording, int32_t pid, uint64_t id,
			      uint64_t *callchain)
{
	size_t most = KS_MIN(id >> INDEX_BITS, KS_HIPERF_MAX_CALLCHAIN);
	uint64_t index = id & INDEX_MASK;
	size_t depth = 0;

	while (index && depth < most) {
		const uint64_t *node =
			ks_table_find(&recording->stack_nodes, node_key((uint32_t)pid, index));
		uint64_t ip;

		if (!node)
			break;
		ip = *node >> 63 ? *node | KERNEL_PREFIX : *node & ~KERNEL_PREFIX;
		callchain[depth++] = recording->swap ? __builtin_bswap64(ip) : ip;
		index = *node >> ADDRESS_BITS & INDEX_MASK;
	}
	return depth;
}
