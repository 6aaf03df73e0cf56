#include "python/callchain.h"

#include "kstrace/symbols/source_lines.h"

#define CACHE_BITS 14
#define MAX_COPIES 32768 /* in all slots */
#define MAX_COPIES_OF_FRAME 64

/* Dicts that a script was given. It gets them again if it has neither kept nor changed them. */
struct copy {
	PyObject *dict;
	PyObject *symbol; /* the value of its "sym"; NULL if it has none */
	uint64_t dict_version;
	uint64_t symbol_version;
};

struct cached_frame {
	struct ks_frame frame;
	struct copy original; /* no script sees it */
	/* Several are in use at once, by a recursion or by the previous event. They take turns. */
	KS_VECTOR(struct copy) copies;
	size_t turn;
};

struct ks_frame_cache {
	PyObject *symbol_key;
	size_t copy_count;
	struct cached_frame frames[1 << CACHE_BITS];
};

/* This may run any code, so the caller takes the copy out of the cache first. */
static void release_copy(struct copy *copy)
{
	Py_XDECREF(copy->dict);
	Py_XDECREF(copy->symbol);
}

static void replace_slot(struct ks_frame_cache *cache, struct cached_frame *slot,
			 struct cached_frame content)
{
	struct cached_frame old = *slot;

	*slot = content;
	cache->copy_count -= old.copies.count;
	release_copy(&old.original);
	for (size_t i = 0; i < old.copies.count; i++)
		release_copy(&old.copies.items[i]);
	free(old.copies.items);
}

void ks_frame_cache_destroy(struct ks_frame_cache *cache)
{
	if (!cache)
		return;
	for (size_t i = 0; i < KS_COUNT(cache->frames); i++)
		if (cache->frames[i].original.dict)
			replace_slot(cache, &cache->frames[i], (struct cached_frame){ 0 });
	Py_XDECREF(cache->symbol_key);
	free(cache);
}

static bool describe_source(PyObject *dict, const struct ks_source_line *source)
{
	KS_AUTOBUFFER text = { 0 };

	if (source->inlined && !ks_py_set_named(dict, "inlined", Py_NewRef(Py_True)))
		return false;
	if (!source->path)
		return true;
	ks_source_line_describe(&text, source);
	return ks_py_check(ks_buffer_check(&text)) &&
	       ks_py_set_named(dict, "sym_srcline", ks_py_string(ks_buffer_string(&text)));
}

static bool describe(struct copy *original, struct ks_frame frame)
{
	const struct ks_symbol *symbol = ks_frame_symbol(frame);
	KS_AUTOREF *dict = Py_BuildValue("{sK}", "ip", (unsigned long long)frame.ip);
	KS_AUTOREF *details = NULL;

	if (!dict)
		return false;
	if (symbol) {
		details = Py_BuildValue("{sKsKsisN}", "start", (unsigned long long)symbol->start,
					"end", (unsigned long long)symbol->end, "binding",
					(int)symbol->binding, "name", ks_py_string(symbol->name));
		if (!details || !ks_py_set_named(dict, "sym", Py_NewRef(Py_None)) ||
		    !ks_py_set_named(dict, "sym_off",
				     PyLong_FromUnsignedLongLong(ks_frame_offset(frame, symbol))))
			return false;
	}
	if (frame.map &&
	    !ks_py_set_named(dict, "dso", ks_py_string(ks_frame_dso_name(frame, symbol))))
		return false;
	if (frame.source && !describe_source(dict, frame.source))
		return false;
	*original = (struct copy){ .dict = KS_STEAL(dict), .symbol = KS_STEAL(details) };
	return true;
}

static bool is_as_given(const struct copy *copy)
{
	return ks_py_is_unshared(copy->dict, 1) &&
	       ks_py_dict_version(copy->dict) == copy->dict_version &&
	       (!copy->symbol || (ks_py_is_unshared(copy->symbol, 2) &&
				  ks_py_dict_version(copy->symbol) == copy->symbol_version));
}

/* Adds the copy if the next in turn is in use, else swaps the two. The caller releases the rest. */
static void keep_copy(struct ks_frame_cache *cache, struct cached_frame *slot, struct copy *copy)
{
	bool is_needed =
		!slot->copies.count || !ks_py_is_unshared(slot->copies.items[slot->turn].dict, 1);
	struct copy kept = *copy;

	kept.dict_version = ks_py_dict_version(copy->dict);
	kept.symbol_version = copy->symbol ? ks_py_dict_version(copy->symbol) : 0;
	if (!kept.dict_version)
		return;
	if (is_needed && slot->copies.count < MAX_COPIES_OF_FRAME &&
	    cache->copy_count < MAX_COPIES && KS_PUSH(&slot->copies, kept)) {
		cache->copy_count++;
		*copy = (struct copy){ 0 };
	} else if (slot->copies.count) {
		*copy = slot->copies.items[slot->turn];
		slot->copies.items[slot->turn] = kept;
	}
}

/* Making or releasing a dict may run finalizers, which may give the slot to another frame. */
static PyObject *copy_frame(struct ks_frame_cache *cache, struct cached_frame *slot,
			    struct ks_frame frame)
{
	bool is_cached = slot->original.dict && ks_frame_equals(slot->frame, frame);
	KS_CLEANUP(release_copy)
	struct copy original = is_cached ? slot->original : (struct copy){ 0 };
	KS_CLEANUP(release_copy) struct copy copy = { 0 };
	PyObject *dict;

	if (!is_cached && !describe(&original, frame))
		return NULL;
	Py_INCREF(original.dict);
	Py_XINCREF(original.symbol);
	if (!is_cached)
		replace_slot(cache, slot,
			     (struct cached_frame){ .frame = frame, .original = original });
	if (!(copy.dict = PyDict_Copy(original.dict)))
		return NULL;
	if (original.symbol && (!(copy.symbol = PyDict_Copy(original.symbol)) ||
				PyDict_SetItem(copy.dict, cache->symbol_key, copy.symbol) < 0))
		return NULL;
	dict = Py_NewRef(copy.dict);
	if (slot->original.dict == original.dict)
		keep_copy(cache, slot, &copy);
	return dict;
}

static PyObject *frame_dict(struct ks_frame_cache *cache, struct ks_frame frame)
{
	struct cached_frame *slot =
		&cache->frames[(frame.ip + (uintptr_t)frame.source) * 0x9e3779b97f4a7c15ULL >>
			       (64 - CACHE_BITS)];

	if (slot->copies.count && ks_frame_equals(slot->frame, frame)) {
		slot->turn = slot->turn + 1 < slot->copies.count ? slot->turn + 1 : 0;
		if (is_as_given(&slot->copies.items[slot->turn]))
			return Py_NewRef(slot->copies.items[slot->turn].dict);
	}
	return copy_frame(cache, slot, frame);
}

PyObject *ks_py_frames(struct ks_py_trace *trace, const struct ks_callchain *callchain)
{
	KS_AUTOREF *list = NULL;

	if (!trace->frames && !(trace->frames = calloc(1, sizeof(*trace->frames))))
		return PyErr_NoMemory();
	if (!trace->frames->symbol_key &&
	    !(trace->frames->symbol_key = PyUnicode_InternFromString("sym")))
		return NULL;
	list = PyList_New((Py_ssize_t)callchain->depth);
	for (size_t i = 0; list && i < callchain->depth; i++) {
		PyObject *frame = frame_dict(trace->frames, callchain->frames[i]);

		if (!frame)
			return NULL;
		PyList_SET_ITEM(list, i, frame);
	}
	return list && ks_py_trace_check_symbols(trace) ? KS_STEAL(list) : NULL;
}
