#include "kstrace/stream/expression.h"

#include "kstrace/model/counter_fields.h"
#include "stream/expression_check.h"
#include "stream/predicate.h"

struct ks_expression {
	const char *text;
	const struct ks_catalog *catalog;
	struct ks_term *root;
	struct ks_arena arena;
	struct ks_memo predicates;
};

KS_DEFINE_AUTO(ks_expression)

static struct ks_error *check_term(const struct ks_expression *expression,
				   const struct ks_term *term, ks_comparison_checker *check,
				   const bool *selected)
{
	if (term->kind == KS_TERM_COMPARISON)
		return check(&term->comparison, expression->text, expression->catalog, selected);
	for (const struct ks_term *part = term->parts; part; part = part->next)
		KS_TRY(check_term(expression, part, check, selected));
	return NULL;
}

struct ks_error *ks_expression_check(const struct ks_expression *expression, const bool *selected)
{
	return check_term(expression, expression->root, ks_comparison_check, selected);
}

struct ks_error *ks_expression_check_words(const struct ks_expression *expression,
					   const bool *selected)
{
	return check_term(expression, expression->root, ks_comparison_check_word, selected);
}

static struct ks_error *allocate_predicates(struct ks_expression *expression, struct ks_term *term)
{
	size_t size = expression->catalog->types.limit * sizeof(*term->predicates);

	if (term->kind == KS_TERM_COMPARISON)
		KS_TRY_ALLOC(term->predicates = ks_arena_zalloc(&expression->arena, size));
	for (struct ks_term *part = term->parts; part; part = part->next)
		KS_TRY(allocate_predicates(expression, part));
	return NULL;
}

struct ks_error *ks_expression_create(const char *text, const struct ks_catalog *catalog,
				      struct ks_expression **created)
{
	KS_AUTO(ks_expression) *expression = calloc(1, sizeof(*expression));

	KS_TRY_ALLOC(expression);
	ks_memo_init(&expression->predicates);
	expression->catalog = catalog;
	KS_TRY_ALLOC(expression->text = ks_arena_string(&expression->arena, text, strlen(text)));
	KS_TRY(ks_expression_parse(text, &expression->arena, &expression->root));
	KS_TRY(allocate_predicates(expression, expression->root));
	*created = KS_STEAL(expression);
	return NULL;
}

void ks_expression_destroy(struct ks_expression *expression)
{
	if (!expression)
		return;
	ks_memo_deinit(&expression->predicates);
	ks_arena_deinit(&expression->arena);
	free(expression);
}

struct binding {
	const struct ks_comparison *comparison;
	const struct ks_event_type *type;
};

static struct ks_error *make_predicate(const void *subject, struct ks_arena *arena,
				       const void **made)
{
	struct ks_predicate *predicate = ks_arena_alloc(arena, sizeof(*predicate));
	const struct binding *binding = subject;

	KS_TRY_ALLOC(*made = predicate);
	KS_TRY(ks_predicate_init(predicate, binding->comparison, binding->type, arena));
	ks_warn_of_unrecorded_flag(binding->type, predicate->field);
	return NULL;
}

static struct ks_notes *notes_of(const struct ks_expression *expression)
{
	return (struct ks_notes *)&expression->catalog->notes;
}

/* Threads that do this at once store the same value. */
static const void *bind(const struct ks_expression *expression, const struct ks_term *term,
			const struct ks_event_type *type)
{
	static const struct ks_predicate never = { .kind = KS_PREDICATE_FALSE };
	const void *predicate;
	KS_AUTO(ks_error) *error = ks_memo_get(
		(struct ks_memo *)&expression->predicates, &term->predicates[type->index],
		make_predicate, &(struct binding){ &term->comparison, type }, &predicate);

	if (error) {
		ks_notes_lack_memory(notes_of(expression));
		predicate = &never;
	}
	term->predicates[type->index] = predicate;
	return predicate;
}

static const struct ks_predicate *predicate_for(const struct ks_expression *expression,
						const struct ks_term *term,
						const struct ks_event_type *type)
{
	const struct ks_predicate *predicate = term->predicates[type->index];

	return KS_LIKELY(predicate) ? predicate : bind(expression, term, type);
}

static bool concerns(const struct ks_expression *expression, const struct ks_term *term,
		     const struct ks_event_type *type)
{
	if (term->kind == KS_TERM_COMPARISON)
		return predicate_for(expression, term, type)->field;
	for (const struct ks_term *part = term->parts; part; part = part->next)
		if (concerns(expression, part, type))
			return true;
	return false;
}

bool ks_expression_concerns(const struct ks_expression *expression,
			    const struct ks_event_type *type)
{
	return concerns(expression, expression->root, type);
}

static bool names_counter_field(const struct ks_term *term)
{
	if (term->kind == KS_TERM_COMPARISON)
		return ks_counter_field(term->comparison.field_name);
	for (const struct ks_term *part = term->parts; part; part = part->next)
		if (names_counter_field(part))
			return true;
	return false;
}

bool ks_expression_reads_samples(const struct ks_expression *expression)
{
	return names_counter_field(expression->root);
}

static bool holds(const struct ks_expression *expression, const struct ks_term *term,
		  const struct ks_record *event)
{
	bool decisive = term->kind == KS_TERM_ANY;

	if (term->kind == KS_TERM_COMPARISON)
		return ks_predicate_holds(predicate_for(expression, term, event->type), event,
					  notes_of(expression)) != term->is_negated;
	for (const struct ks_term *part = term->parts; part; part = part->next)
		if (holds(expression, part, event) == decisive)
			return decisive != term->is_negated;
	return decisive == term->is_negated;
}

bool ks_expression_matches(const struct ks_expression *expression, const struct ks_record *event)
{
	return holds(expression, expression->root, event);
}

static size_t select_by(const struct ks_expression *expression, const struct ks_term *term,
			bool outcome, const struct ks_record **events, size_t count);

/* Those for which the term has the outcome, as what remains without all the others. */
static size_t select_rest(const struct ks_expression *expression, const struct ks_term *term,
			  bool outcome, const struct ks_record **events, size_t count)
{
	const struct ks_record *others[KS_MAX_SELECTED + 1];
	size_t skipped = 0;

	memcpy(others, events, count * sizeof(const struct ks_record *));
	others[select_by(expression, term, !outcome, others, count)] = NULL;
	for (size_t i = 0; i < count; i++) {
		events[i - skipped] = events[i];
		skipped += events[i] == others[skipped];
	}
	return count - skipped;
}

/* Keeps the events for which the term has the outcome. */
static size_t select_by(const struct ks_expression *expression, const struct ks_term *term,
			bool outcome, const struct ks_record **events, size_t count)
{
	bool plain = outcome != term->is_negated;

	if (!count)
		return 0;
	if (term->kind == KS_TERM_COMPARISON && plain)
		return ks_predicate_select(predicate_for(expression, term, events[0]->type), events,
					   count, notes_of(expression));
	/* All parts must hold for ALL to hold, and fail for ANY to fail. */
	if (term->kind == KS_TERM_COMPARISON ||
	    (plain != (term->kind == KS_TERM_ALL) && term->parts->next))
		return select_rest(expression, term, outcome, events, count);
	for (const struct ks_term *part = term->parts; part; part = part->next)
		count = select_by(expression, part, plain, events, count);
	return count;
}

size_t ks_expression_select(const struct ks_expression *expression, const struct ks_record **events,
			    size_t count)
{
	return select_by(expression, expression->root, true, events, count);
}
