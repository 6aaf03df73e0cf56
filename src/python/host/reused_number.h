/*
 * Every event has a new time. To write it over the last one's int, which nobody can see any more,
 * is several times cheaper than to free that and make another.
 */
#pragma once

#include "python/py.h"

#define KS_LARGEST_SHARED_INT 256 /* CPython keeps one object for each up to here */

/* The digits of a positive int that has `count` of them. Else NULL, as for an unknown layout. */
static inline digit *ks_py_digits(KS_UNUSED PyLongObject *number, KS_UNUSED size_t count)
{
#if PY_VERSION_HEX < 0x030c0000
	return (size_t)Py_SIZE(number) == count ? number->ob_digit : NULL;
#elif PY_VERSION_HEX < 0x030e0000 && !defined(Py_GIL_DISABLED)
	return number->long_value.lv_tag == count << _PyLong_NON_SIZE_BITS
		       ? number->long_value.ob_digit
		       : NULL;
#else
	return NULL;
#endif
}

/* Works if `object` is an int of that size, held in just the caller's `holders` places. */
static inline bool ks_py_overwrite_number(PyObject *object, Py_ssize_t holders, uint64_t value)
{
	size_t count = (size_t)(63 - __builtin_clzll(value | 1)) / PyLong_SHIFT + 1;
	digit *digits;

	if (value <= KS_LARGEST_SHARED_INT || !PyLong_CheckExact(object) ||
	    Py_REFCNT(object) != holders || !(digits = ks_py_digits((PyLongObject *)object, count)))
		return false;
	for (size_t i = 0; i < count; i++, value >>= PyLong_SHIFT)
		digits[i] = (digit)(value & PyLong_MASK);
	return true;
}
