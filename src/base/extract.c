#include "kstrace/base/extract.h"

#include "base/archive.h"
#include "base/decoder.h"
#include "kstrace/base/name_list.h"

/* A compressed trace in a compressed tar in a zip has four layers, two of which are archives. */
#define MAX_LAYERS 8
#define MAX_NESTED_ARCHIVES 2
#define MAX_LISTED_NAMES 10

struct search {
	const struct ks_extraction *extraction;
	bool has_archive;
	bool has_written;
	struct ks_error *write_error;
	struct ks_name_list wanted;
	struct ks_name_list others;
	struct ks_error *other_error; /* why the first of the others could not be looked into */
};

struct position {
	const char *name; /* in the innermost archive; NULL outside archives */
	unsigned layers;
	unsigned archives;
};

static struct ks_error *visit(struct search *search, struct ks_byte_stream *stream,
			      struct position position);

bool ks_needs_extraction(struct ks_bytes head)
{
	return ks_decoder_recognizes(head) || ks_archive_detect(head) != KS_ARCHIVE_NONE;
}

/* A layer sees the failure of its input as a truncation, so the input's error is the true one. */
static struct ks_error *first_cause(struct ks_byte_stream *input, struct ks_error *error)
{
	if (!input->error || (error && error->kind != KS_ERROR_INPUT))
		return error;
	ks_error_destroy(error);
	return KS_STEAL(input->error);
}

static void copy(struct search *search, struct ks_byte_stream *stream)
{
	const struct ks_extraction *extraction = search->extraction;
	struct ks_bytes block;

	while (!search->write_error && (block = ks_byte_stream_next(stream)).size) {
		search->write_error = extraction->write(extraction->context, block);
		search->has_written = true;
	}
}

static void visit_content(struct search *search, struct ks_byte_stream *stream,
			  struct ks_bytes head, const char *name)
{
	bool is_wanted = !name || (head.size && search->extraction->is_wanted(head));

	if (name)
		ks_name_list_add(is_wanted ? &search->wanted : &search->others, "%s", name);
	if (is_wanted && search->wanted.count <= 1)
		copy(search, stream);
}

/* What is wrong with a file beside the wanted one does not matter. */
static struct ks_error *visit_member(struct search *search, struct ks_byte_stream *content,
				     struct position position)
{
	size_t wanted_before = search->wanted.count;
	struct ks_error *error = visit(search, content, position);

	error = ks_error_wrap(error, "%s", position.name);
	if (!error || error->kind != KS_ERROR_INPUT || search->wanted.count != wanted_before)
		return error;
	if (search->other_error)
		ks_error_destroy(error);
	else
		search->other_error = error;
	return NULL;
}

static struct ks_error *visit_archive(struct search *search, struct ks_byte_stream *stream,
				      enum ks_archive_kind kind, struct position position)
{
	KS_AUTO(ks_archive) *archive = NULL;
	struct ks_byte_stream *content;
	const char *name;

	if (kind == KS_ARCHIVE_FILES && ++position.archives > MAX_NESTED_ARCHIVES)
		return ks_error_input("the limit is %d nested archives", MAX_NESTED_ARCHIVES);
	KS_TRY(ks_archive_open(stream, kind, &archive));
	KS_TRY(ks_archive_next(archive, &name, &content));
	if (kind == KS_ARCHIVE_COMPRESSED)
		return content ? visit(search, content, position) : NULL;
	search->has_archive = true;
	while (content) {
		position.name = name;
		KS_TRY(visit_member(search, content, position));
		if (search->write_error)
			return NULL;
		KS_TRY(ks_archive_next(archive, &name, &content));
	}
	/* The checksum of a compressed tar comes after the tar's end. */
	while (ks_byte_stream_next(stream).size)
		continue;
	return NULL;
}

static struct ks_error *visit_layer(struct search *search, struct ks_byte_stream *stream,
				    struct position position)
{
	struct ks_bytes head = ks_byte_stream_peek(stream, KS_HEAD_SIZE);
	enum ks_archive_kind kind = ks_archive_detect(head);
	KS_AUTO(ks_decoder) *decoder = NULL;

	if (!ks_needs_extraction(head)) {
		visit_content(search, stream, head, position.name);
		return NULL;
	}
	if (++position.layers > MAX_LAYERS)
		return ks_error_input("the limit is %d layers of compression", MAX_LAYERS);
	/* Data that does not compress is stored as it is, so a tar's magic number may show. */
	if (!ks_decoder_recognizes(head))
		return visit_archive(search, stream, kind, position);
	KS_TRY(ks_decoder_create(stream, head, &decoder));
	return visit(search, ks_decoder_output(decoder), position);
}

static struct ks_error *visit(struct search *search, struct ks_byte_stream *stream,
			      struct position position)
{
	return first_cause(stream, visit_layer(search, stream, position));
}

static struct ks_error *check_choice(struct search *search)
{
	const char *wanted = search->extraction->wanted;
	KS_AUTOBUFFER names = { 0 };

	if (!search->has_archive || search->wanted.count == 1)
		return NULL;
	ks_name_list_write(search->wanted.count ? &search->wanted : &search->others, &names);
	KS_TRY(ks_buffer_check(&names));
	if (search->wanted.count)
		return ks_error_input("the archive holds %zu %ss; extract the one to read: %s",
				      search->wanted.count, wanted, ks_buffer_string(&names));
	if (search->other_error)
		return ks_error_wrap(KS_STEAL(search->other_error), "found no %s in the archive",
				     wanted);
	return ks_error_input("the archive holds no %s%s%s", wanted,
			      search->others.count ? ", only: " : "", ks_buffer_string(&names));
}

static void search_deinit(struct search *search)
{
	ks_name_list_deinit(&search->wanted);
	ks_name_list_deinit(&search->others);
	ks_error_destroy(search->write_error);
	ks_error_destroy(search->other_error);
}

struct ks_error *ks_extract(const struct ks_extraction *extraction, struct ks_bytes head, int fd,
			    struct ks_error **damage)
{
	KS_CLEANUP(search_deinit)
	struct search search = {
		.extraction = extraction,
		.wanted.limit = MAX_LISTED_NAMES,
		.others.limit = MAX_LISTED_NAMES,
	};
	KS_CLEANUP(ks_descriptor_stream_deinit) struct ks_descriptor_stream file;
	KS_AUTO(ks_error) *error = NULL;

	ks_descriptor_stream_init(&file, head, fd);
	error = visit(&search, &file.stream, (struct position){ 0 });
	if (search.write_error)
		return KS_STEAL(search.write_error);
	if (error && (error->kind != KS_ERROR_INPUT || !search.has_written))
		return KS_STEAL(error);
	KS_TRY(check_choice(&search));
	*damage = KS_STEAL(error);
	return NULL;
}
