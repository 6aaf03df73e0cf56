#include "print/bytes_text.h"

#include "kstrace/base/digits.h"
#include "kstrace/model/cpumask.h"
#include "print/conversion.h"

void ks_put_hex(uint64_t value, struct ks_buffer *out)
{
	ks_buffer_puts(out, "0x");
	ks_buffer_put_number(out, value, 16, 0, '0');
}

void ks_put_hex_bytes(struct ks_bytes bytes, const char *delimiter, struct ks_buffer *out)
{
	for (size_t i = 0; i < bytes.size; i++) {
		ks_buffer_puts(out, i ? delimiter : "");
		ks_buffer_put_number(out, bytes.data[i], 16, 2, '0');
	}
}

static void put_dump_row(struct ks_bytes row, const struct ks_hex_dump *dump, bool swap,
			 struct ks_buffer *out)
{
	size_t group_size = row.size % dump->group_size ? 1 : dump->group_size;
	size_t start = out->size;

	for (size_t i = 0; i < row.size; i += group_size) {
		ks_buffer_puts(out, i ? " " : "");
		ks_buffer_put_number(out, ks_load(row.data + i, group_size, swap), 16,
				     2 * group_size, '0');
	}
	if (!dump->shows_ascii)
		return;
	ks_buffer_align_left(out, start,
			     (size_t)2 * dump->row_size + dump->row_size / group_size + 1);
	for (size_t i = 0; i < row.size; i++)
		ks_buffer_putc(
			out, (char)(row.data[i] >= ' ' && row.data[i] <= '~' ? row.data[i] : '.'));
}

void ks_put_hex_dump(struct ks_bytes bytes, const struct ks_hex_dump *dump, bool swap,
		     struct ks_buffer *out)
{
	ks_buffer_putc(out, '\n');
	for (size_t at = 0; at < bytes.size; at += dump->row_size) {
		struct ks_bytes row = { bytes.data + at, KS_MIN(bytes.size - at, dump->row_size) };

		/* A real prefix is a word or two. The rows must not multiply a huge one. */
		ks_buffer_printf(out, "%.256s", dump->prefix);
		if (dump->shows_offsets)
			ks_buffer_printf(out, "%08zx: ", at);
		put_dump_row(row, dump, swap, out);
		ks_buffer_putc(out, '\n');
	}
}

void ks_put_array(struct ks_bytes bytes, size_t element_size, bool swap, struct ks_buffer *out)
{
	ks_buffer_putc(out, '{');
	for (size_t at = 0; at + element_size <= bytes.size; at += element_size) {
		ks_buffer_puts(out, at ? "," : "");
		ks_put_hex(ks_load(bytes.data + at, element_size, swap), out);
	}
	ks_buffer_putc(out, '}');
}

void ks_put_bitmask(struct ks_bytes mask, const struct ks_input *input, struct ks_buffer *out)
{
	for (size_t i = mask.size; i--;) {
		ks_buffer_put_number(out, ks_mask_byte(mask, i, input), 16, 2, '0');
		ks_buffer_puts(out, i && i % 4 == 0 ? "," : "");
	}
}

void ks_put_cpumask(struct ks_bytes mask, const struct ks_input *input, struct ks_buffer *out)
{
	const char *delimiter = "";
	size_t first = 0;

	for (size_t cpu = 0; cpu <= mask.size * 8; cpu++) {
		if (ks_mask_has(mask, cpu, input))
			continue;
		if (cpu > first) {
			ks_buffer_printf(out, "%s%zu", delimiter, first);
			delimiter = ",";
		}
		if (cpu > first + 1)
			ks_buffer_printf(out, "-%zu", cpu - 1);
		first = cpu + 1;
	}
}

void ks_put_stack_trace(struct ks_bytes bytes, const struct ks_input *input, struct ks_buffer *out)
{
	static const struct ks_conversion function = { .letter = 'p', .extension = "S" };

	for (size_t at = 0; at + input->long_size <= bytes.size; at += input->long_size) {
		uint64_t address =
			ks_load(bytes.data + at, input->long_size, ks_input_swaps(input));

		if (!address)
			break;
		ks_buffer_puts(out, "\n=> ");
		ks_conversion_put_number(&function, address, input, out);
	}
}
