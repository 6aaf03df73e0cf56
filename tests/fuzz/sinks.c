/* The choice of a sink, and then a whole trace of any format, which goes through all the stages. */
#include "exercise.h"
#include "kstrace/base/extract.h"
#include "outputs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	KS_AUTO(ks_trace) *trace = NULL;
	KS_AUTOCLOSE int fd = -1;
	struct fuzz_choice choice;
	struct ks_bytes file;

	if (size <= sizeof(choice))
		return 0;
	memcpy(&choice, data, sizeof(choice));
	file = (struct ks_bytes){ data + sizeof(choice), size - sizeof(choice) };
	if (ks_needs_extraction(file))
		return 0;
	fd = fuzz_file(file);
	if (fuzz_succeeds(fuzz_open_trace(fd, fuzz_trace_options(choice), &trace)))
		fuzz_run_sink(trace, choice);
	return 0;
}
