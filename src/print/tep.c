#include "kstrace/print/tep.h"

#include <event-parse.h>

#include "kstrace/base/thread.h"

/* It guards the globals of the library's parser. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

struct tep_handle *ks_tep_create(const struct ks_input *input)
{
	struct tep_handle *tep = tep_alloc();

	if (!tep)
		return NULL;
	tep_set_long_size(tep, (int)input->long_size);
	tep_set_page_size(tep, (int)input->page_size);
	tep_set_file_bigendian(tep, input->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	return tep;
}

void ks_tep_lock(void)
{
	ks_lock(&parser_lock);
	tep_set_loglevel(TEP_LOG_NONE);
}

void ks_tep_unlock(void)
{
	ks_unlock(&parser_lock);
}
