/* Opens ELF files with libelf, and finds their parts. */
#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "kstrace/base/memory.h"

#define MAX_EMBEDDED_SIZE (1 << 30)

static bool adopt(struct ks_elf *elf, Elf *handle)
{
	const void *id;
	ssize_t size;

	if (!handle || elf_kind(handle) != ELF_K_ELF) {
		elf_end(handle);
		return false;
	}
	*elf = (struct ks_elf){ .handle = handle };
	size = dwelf_elf_gnu_build_id(handle, &id);
	if (size > 0)
		elf->build_id = ks_build_id_from_bytes((struct ks_bytes){ id, (size_t)size });
	return true;
}

/* The file is mapped and its descriptor closed, as a recording may keep thousands in use. */
bool ks_elf_open_descriptor(struct ks_elf *elf, int fd)
{
	KS_AUTOCLOSE int owned = fd;

	elf_version(EV_CURRENT);
	if (owned < 0 || !adopt(elf, elf_begin(owned, ELF_C_READ_MMAP, NULL)))
		return false;
	if (elf_cntl(elf->handle, ELF_C_FDREAD) != 0)
		ks_elf_close(elf);
	return elf->handle;
}

bool ks_elf_open(struct ks_elf *elf, const char *path)
{
	struct stat status;

	if (ks_memory_was_refused())
		return false;
	/* The path comes from a trace, and merely opening a device can have effects. */
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	return ks_elf_open_descriptor(elf, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

bool ks_elf_open_own_vdso(struct ks_elf *elf)
{
	char *image = (char *)getauxval(AT_SYSINFO_EHDR);
#if __SIZEOF_POINTER__ == 8
	const Elf64_Ehdr *header = (const void *)image;
#else
	const Elf32_Ehdr *header = (const void *)image;
#endif

	if (!image)
		return false;
	elf_version(EV_CURRENT);
	return adopt(elf,
		     elf_memory(image, header->e_shoff + header->e_shnum * header->e_shentsize));
}

static bool decompress_xz(struct ks_bytes compressed, struct ks_buffer *out)
{
	KS_CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_EMBEDDED_SIZE, 0);

	stream.next_in = compressed.data;
	stream.avail_in = compressed.size;
	while (status == LZMA_OK && out->size < MAX_EMBEDDED_SIZE &&
	       ks_buffer_reserve(out, compressed.size)) {
		stream.next_out = (uint8_t *)out->data + out->size;
		stream.avail_out = out->capacity - out->size - 1;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size = stream.total_out;
	}
	return status == LZMA_STREAM_END;
}

bool ks_elf_open_embedded(struct ks_elf *elf, const struct ks_elf *outer)
{
	KS_AUTOBUFFER image = { 0 };
	struct ks_elf_section section;

	if (!ks_elf_find_section(outer, ".gnu_debugdata", &section) ||
	    !decompress_xz(ks_elf_section_bytes(outer, &section), &image) ||
	    !adopt(elf, elf_memory(image.data, image.size)))
		return false;
	elf->memory = KS_STEAL(image.data);
	return true;
}

void ks_elf_close(struct ks_elf *elf)
{
	elf_end(elf->handle);
	free(elf->memory);
	*elf = (struct ks_elf){ 0 };
}

bool ks_elf_section_at(const struct ks_elf *elf, size_t index, struct ks_elf_section *section)
{
	size_t names;

	section->handle = elf_getscn(elf->handle, index);
	if (!section->handle || !gelf_getshdr(section->handle, &section->header) ||
	    elf_getshdrstrndx(elf->handle, &names) != 0)
		return false;
	section->name = elf_strptr(elf->handle, names, section->header.sh_name);
	return section->name;
}

bool ks_elf_find_section(const struct ks_elf *elf, const char *name, struct ks_elf_section *section)
{
	for (Elf_Scn *next = NULL; (next = elf_nextscn(elf->handle, next));)
		if (ks_elf_section_at(elf, elf_ndxscn(next), section) &&
		    strcmp(section->name, name) == 0 && section->header.sh_type != SHT_NOBITS)
			return true;
	return false;
}

bool ks_elf_has_section(const struct ks_elf *elf, const char *name)
{
	struct ks_elf_section section;
	char old_name[32];

	snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
	return ks_elf_find_section(elf, name, &section) ||
	       ks_elf_find_section(elf, old_name, &section);
}

bool ks_elf_has_full_symbols(const struct ks_elf *elf)
{
	return ks_elf_has_section(elf, ".symtab");
}

struct ks_bytes ks_elf_image(const struct ks_elf *elf)
{
	struct ks_bytes image = { 0 };

	if (elf->handle)
		image.data = (const uint8_t *)elf_rawfile(elf->handle, &image.size);
	return image.data ? image : (struct ks_bytes){ 0 };
}

struct ks_bytes ks_elf_section_bytes(const struct ks_elf *elf, const struct ks_elf_section *section)
{
	struct ks_bytes image = ks_elf_image(elf);
	uint64_t offset = section->header.sh_offset;

	if (offset >= image.size || section->header.sh_size > image.size - offset)
		return (struct ks_bytes){ 0 };
	return (struct ks_bytes){ image.data + offset, section->header.sh_size };
}

const char *ks_elf_symbol_at(const struct ks_elf *elf, const struct ks_elf_section *table,
			     size_t index, GElf_Sym *symbol)
{
	Elf_Data *data = elf_getdata(table->handle, NULL);
	const char *name;

	if (!data || index > INT32_MAX || !gelf_getsym(data, (int)index, symbol))
		return NULL;
	name = elf_strptr(elf->handle, table->header.sh_link, symbol->st_name);
	return name ? name : "";
}

unsigned ks_elf_machine(const struct ks_elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf->handle, &header) ? header.e_machine : EM_NONE;
}

size_t ks_elf_word_size(const struct ks_elf *elf)
{
	return gelf_getclass(elf->handle) == ELFCLASS64 ? 8 : 4;
}

bool ks_elf_swaps(const struct ks_elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf->handle, &header) &&
	       (header.e_ident[EI_DATA] == ELFDATA2MSB) != KS_HOST_IS_BIG_ENDIAN;
}

/* The next segment that is loaded, from `*index` on. `*first` follows the lowest address. */
static bool next_segment(const struct ks_elf *elf, int *index, uint64_t *first, GElf_Phdr *segment)
{
	while (gelf_getphdr(elf->handle, (*index)++, segment)) {
		if (segment->p_type != PT_LOAD)
			continue;
		*first = KS_MIN(*first, segment->p_vaddr);
		/* A debug file has lost its code's offsets; linkers leave no holes before it. */
		if (!segment->p_filesz && (segment->p_flags & PF_X))
			segment->p_offset = segment->p_vaddr - *first;
		return true;
	}
	return false;
}

uint64_t ks_elf_offset_of(const struct ks_elf *elf, uint64_t address)
{
	uint64_t first = UINT64_MAX;
	GElf_Phdr segment;

	for (int index = 0; next_segment(elf, &index, &first, &segment);)
		if (address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_memsz)
			return address - segment.p_vaddr + segment.p_offset;
	return address;
}

bool ks_elf_address_of(const struct ks_elf *elf, uint64_t offset, uint64_t *address)
{
	uint64_t first = UINT64_MAX;
	GElf_Phdr segment;

	for (int index = 0; next_segment(elf, &index, &first, &segment);) {
		*address = offset - segment.p_offset + segment.p_vaddr;
		if ((segment.p_flags & PF_X) && offset - segment.p_offset < segment.p_memsz)
			return true;
	}
	return false;
}
