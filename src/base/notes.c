#include "kstrace/base/notes.h"

#include "kstrace/base/buffer.h"
#include "kstrace/base/thread.h"

void ks_notes_init(struct ks_notes *notes)
{
	*notes = (struct ks_notes){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void ks_notes_deinit(struct ks_notes *notes)
{
	for (size_t kind = 0; kind < KS_NOTE_KINDS; kind++)
		for (size_t i = 0; i < notes->count[kind]; i++)
			free(notes->messages[kind][i]);
}

void ks_notes_add(struct ks_notes *notes, enum ks_note_kind kind, const char *format, ...)
{
	KS_AUTOBUFFER text = { 0 };
	va_list arguments;
	KS_LOCKED(&notes->lock);

	if (notes->has_more[kind])
		return;
	va_start(arguments, format);
	ks_buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < notes->count[kind]; i++)
		if (strcmp(notes->messages[kind][i], ks_buffer_string(&text)) == 0)
			return;
	if (text.failed)
		ks_notes_lack_memory(notes);
	else if (notes->count[kind] == KS_NOTES_PER_KIND)
		notes->has_more[kind] = true;
	else
		notes->messages[kind][notes->count[kind]++] = KS_STEAL(text.data);
}

struct ks_error *ks_notes_absorb(struct ks_notes *notes, const char *path, struct ks_error *error)
{
	if (!error || error->kind != KS_ERROR_INPUT)
		return error;
	ks_notes_add(notes, KS_NOTE_DAMAGE, "%s: %s", path, error->message);
	ks_error_destroy(error);
	return NULL;
}

const char *ks_notes_get(struct ks_notes *notes, enum ks_note_kind kind, size_t index)
{
	KS_LOCKED(&notes->lock);

	if (index < notes->count[kind])
		return notes->messages[kind][index];
	if (index > notes->count[kind] || !notes->has_more[kind])
		return NULL;
	return kind == KS_NOTE_DAMAGE ? "there is more damage than is listed here"
				      : "there are more warnings than are listed here";
}
