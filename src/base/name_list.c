#include "kstrace/base/name_list.h"

#include "kstrace/base/text.h"

#define DEFAULT_LIMIT 6

static size_t limit_of(const struct ks_name_list *list)
{
	return list->limit ? list->limit : DEFAULT_LIMIT;
}

void ks_name_list_add(struct ks_name_list *list, const char *format, ...)
{
	KS_AUTOBUFFER name = { 0 };
	va_list arguments;

	if (list->count++ >= limit_of(list))
		return;
	va_start(arguments, format);
	ks_buffer_vprintf(&name, format, arguments);
	va_end(arguments);
	ks_buffer_puts(&list->shown, list->count > 1 ? ", " : "");
	ks_text_puts(&list->shown, ks_buffer_string(&name), KS_TEXT_TERMINAL);
	list->shown.failed |= name.failed;
}

void ks_name_list_write(struct ks_name_list *list, struct ks_buffer *out)
{
	ks_buffer_puts(out, ks_buffer_string(&list->shown));
	if (list->count > limit_of(list))
		ks_buffer_printf(out, " and %zu more", list->count - limit_of(list));
	out->failed |= list->shown.failed;
}
