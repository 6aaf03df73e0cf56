/* The text of /proc/kallsyms: "ffffffffc0a01000 t ext4_sync_fs\t[ext4]". */
#include "kstrace/symbols/kallsyms.h"

#include <ctype.h>

#include "kstrace/base/file.h"
#include "kstrace/base/text_file.h"

#define MIN_ADDRESS_DIGITS 8
#define MAX_TITLE_LINES 5

static int hex_digit(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	character |= 'a' - 'A';
	return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

static enum ks_binding binding_of(char letter)
{
	if (letter == 'W')
		return KS_BINDING_WEAK;
	return letter >= 'A' && letter <= 'Z' ? KS_BINDING_GLOBAL : KS_BINDING_LOCAL;
}

/* A module's symbols stand together, and share one copy of its name. */
static const char *module_name(struct ks_dso *dso, const char *name, size_t size)
{
	size_t count = dso->symbols.count;
	const char *last = count ? dso->symbols.items[count - 1].module : NULL;

	if (last && strlen(last) == size && memcmp(last, name, size) == 0)
		return last;
	return ks_arena_string(&dso->arena, name, size);
}

static const char *skip_blanks(const char *text, const char *end)
{
	while (text < end && isspace((unsigned char)*text))
		text++;
	return text;
}

static const char *end_of_word(const char *text, const char *end)
{
	while (text < end && !isspace((unsigned char)*text))
		text++;
	return text;
}

static size_t byte_order_mark_size(const char *text, size_t size)
{
	return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

struct line_start {
	uint64_t address;
	size_t digits;
	char type;
	const char *name;
};

/* A copy from a terminal or from Windows has other blanks than the kernel wrote. */
static bool parse_line_start(const char *line, const char *end, struct line_start *start)
{
	const char *type;

	*start = (struct line_start){ 0 };
	for (line = skip_blanks(line, end); line < end && hex_digit(*line) >= 0; start->digits++)
		start->address = start->address << 4 | (uint64_t)hex_digit(*line++);
	type = skip_blanks(line, end);
	if (type == line || end_of_word(type, end) != type + 1)
		return false;
	start->type = *type;
	start->name = skip_blanks(type + 1, end);
	return start->name != end;
}

static struct ks_error *add_line(struct ks_dso *dso, const char *line, const char *end)
{
	struct ks_symbol symbol = { 0 };
	const char *name, *name_end, *module;
	struct line_start start;

	if (!parse_line_start(line, end, &start) || !start.address)
		return NULL;
	symbol.start = start.address;
	name = start.name;
	/* Absolute symbols are no addresses, and Arm's "$x" and "$d" mark code and data. */
	if (start.type == 'A' || start.type == 'a' || *name == '$')
		return NULL;
	name_end = end_of_word(name, end);
	module = skip_blanks(name_end, end);
	if (module < end)
		KS_TRY_ALLOC(symbol.module = module_name(
				     dso, module, (size_t)(end_of_word(module, end) - module)));
	symbol.binding = binding_of(start.type);
	symbol.name = ks_arena_string(&dso->arena, name, (size_t)(name_end - name));
	KS_TRY_ALLOC(symbol.name && KS_PUSH(&dso->symbols, symbol));
	return NULL;
}

struct ks_error *ks_dso_add_kallsyms(struct ks_dso *dso, const char *text, size_t size,
				     const char *origin)
{
	for (size_t start = 0; start < size;) {
		const char *end = memchr(text + start, '\n', size - start);

		if (!end)
			end = text + size;
		KS_TRY(add_line(dso, text + start, end));
		start = (size_t)(end - text) + 1;
	}
	if (size && !dso->symbols.count && !origin)
		return ks_error_input(
			"the trace's own list of symbols has no addresses: the sysctl "
			"kernel.kptr_restrict hid them from the recorder");
	if (size && !dso->symbols.count)
		return ks_error_input("%s has no addresses: it is no copy of /proc/kallsyms, "
				      "or the sysctl kernel.kptr_restrict hid them",
				      origin);
	ks_dso_sort_symbols(dso);
	return NULL;
}

static bool is_kallsyms(struct ks_bytes head)
{
	const char *line = (const char *)head.data;
	const char *head_end = line + head.size;

	line += byte_order_mark_size(line, head.size);
	for (int count = 0; count <= MAX_TITLE_LINES && line < head_end; count++) {
		const char *end = memchr(line, '\n', (size_t)(head_end - line));
		struct line_start start;

		if (parse_line_start(line, end ? end : head_end, &start) &&
		    start.digits >= MIN_ADDRESS_DIGITS)
			return true;
		line = end ? end + 1 : head_end;
	}
	return false;
}

struct ks_error *ks_kallsyms_load(const char *path, struct ks_buffer *text)
{
	KS_TRY(ks_file_load_wanted(path, "kallsyms file", is_kallsyms, text));
	return ks_text_file_normalize(path, text);
}

uint64_t ks_kallsyms_find_address(const char *text, const char *name)
{
	for (const char *at = text; (at = strstr(at, name)); at++) {
		const char *line;

		if (at == text || !isblank((unsigned char)at[-1]) ||
		    (at[strlen(name)] && !isspace((unsigned char)at[strlen(name)])))
			continue;
		line = memrchr(text, '\n', (size_t)(at - text));
		line = line ? line : text;
		return strtoull(line + strcspn(line, "0123456789abcdefABCDEF"), NULL, 16);
	}
	return 0;
}

void ks_kallsyms_warn_of_mismatch(struct ks_notes *notes, const char *trace_path, const char *what)
{
	ks_notes_add(notes, KS_NOTE_WARNING,
		     "the kallsyms file is from another %s than %s, so the names of kernel "
		     "functions are wrong",
		     what, trace_path);
}
