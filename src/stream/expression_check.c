#include "stream/expression_check.h"

#include "kstrace/base/text.h"
#include "kstrace/print/label_lookup.h"
#include "stream/glob.h"
#include "stream/predicate.h"
#include "stream/spans/types.h"

#define MAX_TYPO_DISTANCE 3
#define MAX_LISTED_LABELS 500

struct checker {
	const struct ks_comparison *comparison;
	const char *text;
	const struct ks_catalog *catalog;
	const bool *selected;
};

/* The names that could have been meant. */
struct candidates {
	const char *wanted;
	size_t best_distance;
	struct ks_buffer hint;
	struct ks_table seen;
	struct ks_buffer list;
};

#define AUTOCANDIDATES KS_CLEANUP(candidates_deinit) struct candidates

static void candidates_deinit(struct candidates *candidates)
{
	ks_buffer_deinit(&candidates->hint);
	ks_table_deinit(&candidates->seen);
	ks_buffer_deinit(&candidates->list);
}

static void add_candidate(void *context, const char *name)
{
	struct candidates *candidates = context;
	uint64_t key = ks_hash_bytes(name, strlen(name));
	size_t distance =
		strcasecmp(name, candidates->wanted)
			? ks_text_distance(candidates->wanted, name, candidates->best_distance)
			: 0;

	if (distance < candidates->best_distance && strcmp(name, candidates->wanted) != 0) {
		candidates->best_distance = distance;
		candidates->hint.size = 0;
		ks_buffer_puts(&candidates->hint, "; did you mean ");
		ks_text_puts(&candidates->hint, name, KS_TEXT_TERMINAL);
		ks_buffer_putc(&candidates->hint, '?');
	}
	if (!name[strspn(name, " ")] || candidates->seen.count > MAX_LISTED_LABELS ||
	    ks_table_find(&candidates->seen, key))
		return;
	candidates->list.failed |= !ks_table_set(&candidates->seen, key, candidates);
	ks_buffer_puts(&candidates->list, candidates->list.size ? ", " : "");
	ks_text_puts(&candidates->list, name, KS_TEXT_TERMINAL);
}

static struct ks_error *explain_absence(const struct checker *checker)
{
	const struct ks_comparison *comparison = checker->comparison;
	AUTOCANDIDATES fields = { .wanted = comparison->field_name,
				  .best_distance = MAX_TYPO_DISTANCE };

	for (size_t i = 0; i < checker->catalog->types.count; i++) {
		const struct ks_event_type *type = checker->catalog->types.items[i];

		for (size_t j = 0; checker->selected[i] && j < type->field_count; j++)
			add_candidate(&fields, type->fields[j].name);
	}
	return ks_expression_error(checker->text, comparison->field_place,
				   "no selected event has a field %s%s", comparison->field_name,
				   ks_buffer_string(&fields.hint));
}

static struct ks_error *gather_labels(const struct checker *checker, struct candidates *labels)
{
	for (size_t i = 0;
	     i < checker->catalog->types.count && labels->seen.count <= MAX_LISTED_LABELS; i++) {
		const struct ks_event_type *type = checker->catalog->types.items[i];
		const struct ks_labeler *labeler = NULL;

		if (checker->selected[i])
			KS_TRY(ks_labeler_find(
				type, ks_event_type_field(type, checker->comparison->field_name),
				&labeler));
		if (labeler)
			ks_labeler_visit_words(labeler, add_candidate, labels);
	}
	return ks_buffer_check(&labels->list);
}

static struct ks_error *explain_label(const struct checker *checker,
				      const struct ks_labeler *labeler)
{
	const struct ks_comparison *comparison = checker->comparison;
	/* Any short word is near to any other. */
	AUTOCANDIDATES labels = { .wanted = comparison->value,
				  .best_distance = KS_MIN(MAX_TYPO_DISTANCE,
							  (comparison->value_size + 2) / 2) };
	bool is_flag = comparison->relation == KS_SHARES_BITS;
	const char *name = comparison->field_name;
	KS_AUTOBUFFER message = { 0 };

	if (!is_flag && comparison->relation != KS_EQUAL && comparison->relation != KS_UNEQUAL)
		return ks_expression_error(checker->text, comparison->relation_place,
					   "the labels of %s take ==, !=, ~ or &", name);
	if (is_flag && ks_labeler_knows(labeler, comparison->value))
		return ks_expression_error(
			checker->text, comparison->relation_place,
			"& tests one flag, and this label of %s is none; use ==", name);
	KS_TRY(gather_labels(checker, &labels));
	ks_buffer_printf(&message, "%s has no label ", name);
	ks_text_puts(&message, comparison->value, KS_TEXT_QUOTED);
	ks_buffer_puts(&message, ks_buffer_string(&labels.hint));
	if (!labels.seen.count)
		ks_buffer_puts(
			&message,
			"\nThe trace lacks the symbols or the architecture that its labels need.");
	else if (labels.seen.count <= MAX_LISTED_LABELS)
		ks_buffer_printf(&message, "\nIts labels are made of: %s",
				 ks_buffer_string(&labels.list));
	if (ks_labeler_reads_input(labeler))
		ks_buffer_printf(&message, "\nFor any address in a function, use %s.function.",
				 name);
	KS_TRY(ks_buffer_check(&message));
	return ks_expression_error(checker->text, comparison->value_place, "%s",
				   ks_buffer_string(&message));
}

static struct ks_error *explain_function(const struct checker *checker,
					 const struct ks_field *field, const struct ks_input *input)
{
	const struct ks_comparison *comparison = checker->comparison;
	AUTOCANDIDATES functions = { .wanted = comparison->value,
				     .best_distance = MAX_TYPO_DISTANCE };

	if (!ks_field_holds_address(field, input))
		return ks_expression_error(checker->text, comparison->field_place,
					   "%s cannot hold an address, which .function needs",
					   comparison->field_name);
	ks_visit_kernel_functions(input, add_candidate, &functions);
	if (!functions.seen.count)
		return ks_expression_error(
			checker->text, comparison->value_place,
			"the trace has no kernel symbols; name a file of them with --kallsyms");
	return ks_expression_error(checker->text, comparison->value_place,
				   "the kernel has no such function%s",
				   ks_buffer_string(&functions.hint));
}

static const char *unit_of(const struct ks_event_type *type, const char *name)
{
	bool is_time = strcmp(name, "duration") == 0 || strcmp(name, "start") == 0;

	return is_time && type->is_span && type->input->clock_is_time ? ", in nanoseconds" : "";
}

static struct ks_error *explain_mismatch(const struct checker *checker,
					 const struct ks_predicate *misfit,
					 const struct ks_event_type *type)
{
	const struct ks_comparison *comparison = checker->comparison;
	const char *name = comparison->field_name;
	/* A number that is too large is no label that was misspelt. */
	bool is_numeral = !comparison->is_quoted && strchr("-0123456789", *comparison->value);

	if (comparison->is_function)
		return explain_function(checker, misfit->field, type->input);
	if (comparison->range_count)
		return ks_expression_error(checker->text, comparison->field_place,
					   "%s is neither a number nor a mask of CPUs", name);
	if (misfit->labeler && !is_numeral)
		return explain_label(checker, misfit->labeler);
	if (misfit->field->kind == KS_FIELD_TEXT)
		return ks_expression_error(checker->text, comparison->relation_place,
					   "%s is text, which takes ==, != or ~", name);
	if (misfit->field->kind != KS_FIELD_INTEGER)
		return ks_expression_error(checker->text, comparison->field_place,
					   "%s is neither a number nor text", name);
	if (comparison->relation == KS_MATCHES_GLOB)
		return ks_expression_error(checker->text, comparison->relation_place,
					   "%s is a number, and ~ matches text", name);
	return ks_expression_error(checker->text, comparison->value_place,
				   "%s is a number: write an integer of at most 64 bits%s, with no "
				   "fraction, exponent or unit",
				   name, unit_of(type, name));
}

struct ks_error *ks_comparison_check(const struct ks_comparison *comparison, const char *text,
				     const struct ks_catalog *catalog, const bool *selected)
{
	struct checker checker = { comparison, text, catalog, selected };
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };
	const struct ks_event_type *misfit_type = NULL;
	struct ks_predicate misfit = { 0 };

	for (size_t i = 0; i < catalog->types.count; i++) {
		struct ks_predicate predicate = { 0 };

		if (selected[i])
			KS_TRY(ks_predicate_init(&predicate, comparison, catalog->types.items[i],
						 &arena));
		if (predicate.kind != KS_PREDICATE_FALSE)
			return NULL;
		if (predicate.field && !misfit.labeler) {
			misfit = predicate;
			misfit_type = catalog->types.items[i];
		}
	}
	return misfit.field ? explain_mismatch(&checker, &misfit, misfit_type)
			    : explain_absence(&checker);
}

/* Whether the comparison can come out either way. If not, `words` gets what the field can be. */
static bool suits_words(const struct ks_predicate *predicate, const struct ks_event_type *type,
			struct candidates *words)
{
	const struct ks_comparison *comparison = &predicate->comparison;
	bool is_glob = comparison->relation == KS_MATCHES_GLOB;
	const char *value = comparison->value + (is_glob && *comparison->value == '!');
	const char *word;
	size_t count = 0;

	for (; *value && (word = ks_span_word(type, predicate->field, count)); count++) {
		struct ks_bytes text = { (const uint8_t *)word, strlen(word) };

		if (is_glob ? ks_glob_matches(value, text) : strcmp(value, word) == 0)
			return true;
		add_candidate(words, word);
	}
	return !count;
}

struct ks_error *ks_comparison_check_word(const struct ks_comparison *comparison, const char *text,
					  const struct ks_catalog *catalog, const bool *selected)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };
	AUTOCANDIDATES words = { .wanted = comparison->value, .best_distance = MAX_TYPO_DISTANCE };
	KS_AUTOBUFFER value = { 0 };

	for (size_t i = 0; i < catalog->types.count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];
		struct ks_predicate predicate = { 0 };

		if (selected[i])
			KS_TRY(ks_predicate_init(&predicate, comparison, type, &arena));
		if (predicate.kind != KS_PREDICATE_FALSE &&
		    (predicate.kind != KS_PREDICATE_TEXT || suits_words(&predicate, type, &words)))
			return NULL;
	}
	if (!words.seen.count)
		return NULL;
	ks_text_puts(&value, comparison->value, KS_TEXT_QUOTED);
	return ks_expression_error(text, comparison->value_place,
				   "%s is never %s%s\nIt is one of: %s", comparison->field_name,
				   ks_buffer_string(&value), ks_buffer_string(&words.hint),
				   ks_buffer_string(&words.list));
}
