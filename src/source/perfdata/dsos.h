/*
 * The dsos and maps of one recording. Each is kept once and lives as long as the trace. Any thread
 * may add them.
 */
#pragma once

#include "kstrace/symbols/binary.h"
#include "kstrace/symbols/jitdump.h"
#include "kstrace/symbols/map_set.h"
#include "kstrace/model/catalog.h"
#include "source/perfdata/embedded.h"
#include "source/perfdata/format.h"

struct ks_perf_dso {
	struct ks_dso dso;
	struct ks_perf_dsos *dsos;
	uint64_t start; /* of its first mapping */
	uint64_t size;
	const struct ks_perf_embedded_file *embedded; /* or NULL */
	uint64_t embedded_shift;   /* from those symbols' addresses to the dso's */
	struct ks_jitdump jitdump; /* if it is one */
};

struct ks_perf_dsos {
	const struct ks_input *input;
	struct ks_notes *notes;
	const char *symfs;    /* "" for none */
	const char *kallsyms; /* or NULL */
	const char *vmlinux;  /* likewise */

	struct ks_perf_dso kernel;
	struct ks_map whole_kernel; /* every address, for those in events' fields */
	/* A symbol and its address when recording, which shows how far the kernel was moved. */
	const char *anchor_name;
	uint64_t anchor_address;
	uint64_t kernel_end;	   /* of its recorded map */
	struct ks_map beyond_text; /* from the start of the kernel's recorded map on */

	struct ks_map_set maps;
	struct ks_perf_embedded embedded;

	pthread_mutex_t lock;
	struct ks_names strings;
	struct ks_table build_ids; /* by the path's index among `strings` */
	struct ks_table by_name;
	struct ks_arena arena;
};

/* What an MMAP, MMAP2 or KSYMBOL record says. */
struct ks_perf_mapping {
	int32_t pid;
	int32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	struct ks_bytes name;
	struct ks_build_id build_id;
	bool is_executable;
	bool is_in_kernel;
	bool is_one_function;
	bool is_jit_code; /* which simpleperf describes with absolute addresses */
};

/* The strings outlive `dsos`. */
void ks_perf_dsos_init(struct ks_perf_dsos *dsos, const struct ks_input *input,
		       struct ks_notes *notes, const char *symfs, const char *kallsyms);
void ks_perf_dsos_deinit(struct ks_perf_dsos *dsos);

/* Takes a BUILD_ID record, or an entry of the header's list, which looks the same. */
struct ks_error *ks_perf_dsos_add_build_id(struct ks_perf_dsos *dsos, struct ks_bytes record,
					   bool swap);

/* Both are among `strings`. Only while opening, or with the lock held. */
struct ks_error *ks_perf_dsos_set_build_id(struct ks_perf_dsos *dsos, const struct ks_name *path,
					   const struct ks_name *id, bool is_kernel);

/* Decodes an MMAP or MMAP2 record; false if it is too short. `record` lacks the trailer. */
bool ks_perf_mapping_parse(struct ks_perf_mapping *mapping, struct ks_bytes record, bool swap);

/* Learns where the kernel lay, if this is its mapping. Only while opening. */
struct ks_error *ks_perf_dsos_anchor_kernel(struct ks_perf_dsos *dsos,
					    const struct ks_perf_mapping *mapping);

/* Finds or adds the mapping's dso, and fills in `map`. */
struct ks_error *ks_perf_dsos_map(struct ks_perf_dsos *dsos, const struct ks_perf_mapping *mapping,
				  struct ks_map *map);

bool ks_perf_is_jitdump(const struct ks_dso *dso);

/* The function that the jitdump puts at a user frame at that time, else the frame's map. */
const struct ks_map *ks_perf_find_jit_code(struct ks_dso *jitdump, struct ks_frame frame,
					   uint64_t time);

/* Whether the recorded kernel is the one that runs here. */
bool ks_perf_is_running(const struct ks_perf_dsos *dsos);

/*
 * perf records a map for the kernel's text only, but init code such as start_kernel lies after it.
 * For an address in no recorded map: the kernel's if its symbols reach that far, else NULL.
 */
const struct ks_map *ks_perf_kernel_beyond_text(struct ks_perf_dsos *dsos, uint64_t address);

/* The `load` functions of the kernel and of its modules. */
struct ks_error *ks_perf_load_kernel(struct ks_dso *dso);
struct ks_error *ks_perf_load_module(struct ks_dso *dso);

static inline struct ks_perf_dso *ks_perf_dso_of(struct ks_dso *dso)
{
	return KS_CONTAINER_OF(dso, struct ks_perf_dso, dso);
}
