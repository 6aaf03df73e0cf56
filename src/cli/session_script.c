#include "cli/session_script.h"

#include <regex.h>
#include <sys/stat.h>

#include "cli/console.h"
#include "kstrace/base/text_file.h"

/* The statement itself: comments and docstrings often have a line like "from perf script". */
#define IMPORTS_PERF                                                              \
	"^([^#]*[:;])?\\s*(import ([^#]*,)? *(kstrace\\.)?perf\\s*($|[,;#]|as )|" \
	"from +(kstrace\\.)?perf +import\\>|from +kstrace +import\\>[^#]*\\<perf\\>)"

static bool has_line(const char *source, const char *pattern)
{
	regex_t compiled;
	bool is_found;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
		return false;
	is_found = regexec(&compiled, source, 0, NULL, 0) == 0;
	regfree(&compiled);
	return is_found;
}

enum ks_session_input ks_find_session_input(const char *script_path)
{
	KS_AUTO(ks_error) *error = NULL; /* running the script will report it */
	KS_AUTOBUFFER content = { 0 };
	struct stat status;
	const char *source;

	/* A pipe can be read only once. */
	if (stat(script_path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (error = ks_text_file_load(script_path, &content)))
		return KS_NO_SESSION;
	source = ks_buffer_string(&content);
	if (!strstr(source, "session") || !has_line(source, "^[^#]*\\<session *\\(") ||
	    !has_line(source, IMPORTS_PERF))
		return KS_NO_SESSION;
	if (has_line(source, "^[^#]*[\"']-i[\"']"))
		return KS_SESSION_TAKES_OPTION;
	if (has_line(source, "^[^#]*[\"']--input[\"']"))
		return KS_SESSION_TAKES_LONG_OPTION;
	if (has_line(source, "^[^#]*\\<data *\\( *(path *= *)?[)\"']") ||
	    (has_line(source, "^[^#]*[\"']perf\\.data[\"']") &&
	     !has_line(source, "^[^#]*\\<(argv|argparse|optparse|click|typer)\\>")))
		return KS_SESSION_NAMES_FILE;
	return KS_SESSION_TAKES_OPERAND;
}

static struct ks_error *prepend_operand(struct ks_arguments *arguments, const char *operand)
{
	const char **operands;

	KS_TRY_ALLOC(KS_PUSH(&arguments->operands, operand));
	operands = arguments->operands.items;
	memmove(operands + 1, operands, (arguments->operands.count - 1) * sizeof(*operands));
	operands[0] = operand;
	return NULL;
}

struct ks_error *ks_pass_trace_to_session(enum ks_session_input input, const char *trace_path,
					  struct ks_arguments *arguments)
{
	if (input == KS_SESSION_NAMES_FILE)
		return NULL;
	KS_TRY(prepend_operand(arguments, trace_path));
	if (input == KS_SESSION_TAKES_OPERAND)
		return NULL;
	return prepend_operand(arguments, input == KS_SESSION_TAKES_OPTION ? "-i" : "--input");
}

void ks_warn_of_missing_session(enum ks_session_input input, bool has_trace)
{
	const char *guess = "warning: the script looks like one for perf.session(), but ran none";

	if (input == KS_NO_SESSION)
		return;
	if (!has_trace)
		ks_console_say("%s; kstrace read no trace and called no handlers", guess);
	else if (input != KS_SESSION_NAMES_FILE)
		ks_console_say("%s; kstrace had put the trace's name before its arguments", guess);
}
