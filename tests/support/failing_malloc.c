/*
 * Preloaded, it refuses one allocation: number $FAILING_ALLOCATION of those that kstrace, libelf
 * and the decompressors ask for. It creates the file "refused" when it does.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static bool is_counted(const void *caller)
{
	static const char *const names[] = { "kstrace", "libelf", "libzstd", "libz.", "liblzma" };
	Dl_info place;

	for (size_t i = 0; i < sizeof(names) / sizeof(*names) && dladdr(caller, &place); i++)
		if (strstr(basename(place.dli_fname), names[i]))
			return true;
	return false;
}

static bool refuses(const void *caller)
{
	static atomic_long count;
	const char *number = getenv("FAILING_ALLOCATION");

	if (!number || !is_counted(caller) || ++count != strtol(number, NULL, 10))
		return false;
	close(creat("refused", 0600));
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return refuses(__builtin_return_address(0)) ? NULL : real_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return refuses(__builtin_return_address(0)) ? NULL : real_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	return refuses(__builtin_return_address(0)) ? NULL : real_realloc(memory, size);
}

void *reallocarray(void *memory, size_t count, size_t size)
{
	return refuses(__builtin_return_address(0)) ? NULL : real_realloc(memory, count * size);
}
