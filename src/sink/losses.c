#include "kstrace/sink/losses.h"

#include <inttypes.h>

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void ks_losses_describe(const struct ks_losses *losses, struct ks_buffer *out)
{
	if (!losses->gaps) {
		ks_buffer_puts(out, "none");
		return;
	}
	if (losses->gaps_of_unknown_size == losses->gaps)
		ks_buffer_puts(out, "an unknown number of events");
	else
		ks_buffer_printf(out, "%s%" PRIu64 " event%s",
				 losses->gaps_of_unknown_size ? "at least " : "", losses->events,
				 plural(losses->events));
	ks_buffer_printf(out, " in %" PRIu64 " gap%s", losses->gaps, plural(losses->gaps));
	if (losses->gaps_of_unknown_size && losses->gaps_of_unknown_size != losses->gaps)
		ks_buffer_printf(out, ", %" PRIu64 " of unknown size",
				 losses->gaps_of_unknown_size);
}
