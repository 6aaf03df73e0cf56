#include "stream/filter/places.h"

#include "kstrace/base/text_file.h"
#include "kstrace/base/text.h"
#include "kstrace/symbols/signature.h"

#define FILE_PREFIX "file://"
#define BLANKS " \t\r"

static struct ks_error *add_separated(ks_place_names *names, const char *list,
				      const char *separator, struct ks_arena *arena)
{
	char *rest = ks_arena_string(arena, list, strlen(list));

	KS_TRY_ALLOC(rest);
	for (char *name; (name = strsep(&rest, separator));) {
		for (size_t size = strlen(name); size && strchr(BLANKS, name[size - 1]);)
			name[--size] = '\0';
		KS_TRY_ALLOC(KS_PUSH(names, name + strspn(name, BLANKS)));
	}
	return NULL;
}

struct ks_error *ks_place_names_add(ks_place_names *names, const char *list, struct ks_arena *arena)
{
	KS_AUTOBUFFER lines = { 0 };

	if (ks_text_starts_with(list, FILE_PREFIX)) {
		KS_TRY(ks_text_file_load(list + strlen(FILE_PREFIX), &lines));
		return add_separated(names, ks_buffer_string(&lines), "\n", arena);
	}
	/* One name may have commas of its own: "pair<int, int>::swap". */
	KS_TRY(add_separated(names, list, "", arena));
	return add_separated(names, list, ",", arena);
}

static struct ks_frame place_of(const struct ks_record *event)
{
	struct ks_sample neutral;

	return ks_record_sample(event, &neutral)->at;
}

static bool is_signature(const char *name, const struct ks_symbol *symbol)
{
	KS_AUTOBUFFER signature = { 0 };

	if (!strchr(name, '(') || !strstr(name, symbol->name))
		return false;
	ks_symbol_describe_signature(&signature, symbol);
	return strcmp(name, ks_buffer_string(&signature)) == 0;
}

static bool names_function(const char *name, struct ks_frame frame, const struct ks_symbol *symbol)
{
	if (ks_text_starts_with(name, "0x")) {
		char *end;
		uint64_t address = strtoull(name, &end, 16);

		return !*end && (address == frame.ip ||
				 (symbol && address == frame.ip - ks_frame_offset(frame, symbol)));
	}
	if (!symbol || strcmp(name, symbol->name) == 0)
		return symbol != NULL;
	return symbol->mangled_name &&
	       (strcmp(name, symbol->mangled_name) == 0 || is_signature(name, symbol));
}

bool ks_is_in_functions(const ks_place_names *names, const struct ks_record *event)
{
	const struct ks_symbol *symbol;
	struct ks_frame frame;

	if (!names->count)
		return true;
	frame = place_of(event);
	symbol = ks_frame_symbol(frame);
	for (size_t i = 0; i < names->count; i++)
		if (names_function(names->items[i], frame, symbol))
			return true;
	return false;
}

bool ks_is_in_dsos(const ks_place_names *names, const struct ks_record *event)
{
	const struct ks_symbol *symbol;
	const struct ks_dso *dso;
	struct ks_frame frame;

	if (!names->count)
		return true;
	frame = place_of(event);
	if (!frame.map)
		return false;
	dso = frame.map->dso;
	/* Only its symbols tell the kernel from its modules. */
	symbol = dso->is_kernel ? ks_frame_symbol(frame) : NULL;
	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];

		if (strcmp(name, ks_frame_dso_name(frame, symbol)) == 0 ||
		    (!dso->is_kernel &&
		     (strcmp(name, dso->short_name) == 0 || strcmp(name, dso->long_name) == 0)))
			return true;
	}
	return false;
}
