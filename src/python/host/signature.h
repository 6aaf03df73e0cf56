/* A callable's parameters, from its `__code__`. A bound method's `self` is left out. */
#pragma once

#include "python/py.h"

#include "kstrace/base/vector.h"

struct ks_parameter {
	const char *name;
	PyObject *name_object;	 /* borrowed from the signature */
	PyObject *default_value; /* likewise; NULL if it has none */
};

struct ks_signature {
	bool takes_any_number;	/* it has *args, or no `__code__` */
	bool takes_any_keyword; /* it has **kwargs */
	bool is_lazy;		/* a generator or coroutine, whose body a call does not run */
	size_t positional_count;
	size_t required_count;			   /* of the positional ones */
	KS_VECTOR(struct ks_parameter) parameters; /* positional, then keyword-only */
	PyObject *owned[3];
};

/* `signature` is zeroed, and needs ks_signature_deinit() even after a failure. */
bool ks_signature_read(struct ks_signature *signature, PyObject *callable);
void ks_signature_deinit(struct ks_signature *signature);
