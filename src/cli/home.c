#include "cli/home.h"

#include <sys/stat.h>

#include "kstrace/base/text.h"

struct ks_error *ks_home_find(char **home)
{
	*home = realpath("/proc/self/exe", NULL);
	if (!*home)
		return ks_error_system(
			"cannot find the program's own directory through /proc/self/exe");
	*strrchr(*home, '/') = '\0';
	return NULL;
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static bool find_under(const char *directory, const char *name, struct ks_buffer *path)
{
	for (int with_suffix = 0; directory && with_suffix < 2; with_suffix++) {
		path->size = 0;
		ks_buffer_printf(path, "%s/" KS_SCRIPT_DIRECTORY "/%s%s", directory, name,
				 with_suffix ? ".py" : "");
		if (is_file(ks_buffer_string(path)))
			return true;
	}
	return false;
}

/* As perf tells the language. */
static bool is_perl(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return (suffix && strcmp(suffix, ".pl") == 0) ||
	       (!is_file(name) &&
		(strncasecmp(name, "perl:", 5) == 0 || ks_text_starts_with(name, "pl:")));
}

struct ks_error *ks_home_find_script(const char *home, const char *name, struct ks_buffer *path)
{
	if (is_perl(name))
		return ks_error_usage("%s is a Perl script, and kstrace runs only Python; "
				      "`kstrace script -g python` writes a script to start from",
				      name);
	/* perf accepts the language as a prefix. */
	if (!is_file(name) &&
	    (strncasecmp(name, "python:", 7) == 0 || ks_text_starts_with(name, "py:")))
		name = strchr(name, ':') + 1;
	if (is_file(name))
		ks_buffer_puts(path, name);
	else if (!find_under(getenv("PERF_EXEC_PATH"), name, path) &&
		 !find_under(home, name, path) && !path->failed)
		return ks_error_input("cannot find the script %s; `kstrace script -l` lists the "
				      "ready-made ones",
				      name);
	return ks_buffer_check(path);
}

bool ks_home_is_ready_made(const char *home, const char *path)
{
	return ks_text_starts_with(path, home) &&
	       ks_text_starts_with(path + strlen(home), "/" KS_SCRIPT_DIRECTORY "/");
}
