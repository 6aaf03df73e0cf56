/* What the fuzz targets share. They abort where the code under test breaks a promise. */
#pragma once

#include "kstrace/print/printer.h"
#include "kstrace/stream/trace.h"

#define FUZZ_PICK(list, number) ((list)[(number) % KS_COUNT(list)])

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *reason);

/* Consumes `error`, and tells whether there was none. */
bool fuzz_succeeds(struct ks_error *error);

/* Decodes every field, resolves every frame, and prints the event. */
void fuzz_exercise_event(struct ks_printer *printer, const struct ks_record *record);

/* A file in memory, open at its start. */
int fuzz_file(struct ks_bytes content);

/* For a ks_output that is never committed, and so leaves nothing behind. */
#define FUZZ_SCRATCH_PATH "fuzz-output"

/* These open a trace and exercise all its records, on this thread. */
void fuzz_exercise_path(const char *path);
void fuzz_exercise_trace(const uint8_t *data, size_t size);

/* Opens the file as a command would. */
struct ks_error *fuzz_open_trace(int fd, struct ks_trace_options options, struct ks_trace **trace);

/* A catalog with one input, and with the format if that is sound. `input` describes the machine. */
const struct ks_event_type *fuzz_add_format(struct ks_catalog *catalog, struct ks_input input,
					    const char *system, struct ks_bytes text);

/* An event that points into `payload`. */
struct ks_record fuzz_event(struct ks_catalog *catalog, const struct ks_event_type *type,
			    struct ks_bytes payload);
