#include "kstrace/source/source.h"

struct ks_error *ks_perfdata_open(const struct ks_source_request *request,
				  struct ks_source **source KS_UNUSED)
{
	close(request->fd);
	return ks_error_input("this build cannot read perf.data");
}
