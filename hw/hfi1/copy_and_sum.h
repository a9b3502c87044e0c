/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HFI1_COPY_AND_SUM_H
#define HFI1_COPY_AND_SUM_H

#include <linux/string.h>
#include <net/checksum.h>

#define SUM_BLOCK 256

/* What copy_and_sum() may write. */
static inline u32 room_to_sum(u32 size)
{
	return size < SUM_BLOCK ? size : round_up(size, SUM_BLOCK);
}

static inline u64 add_block(u64 sum, const void *block)
{
	asm("addq (%[block]), %[sum]\n\t"
	    ".set .Lat, 8\n\t"
	    ".rept %c[words] - 1\n\t"
	    "adcq .Lat(%[block]), %[sum]\n\t"
	    ".set .Lat, .Lat + 8\n\t"
	    ".endr\n\t"
	    "adcq $0, %[sum]"
	    : [sum] "+&r"(sum)
	    : [block] "r"(block), [words] "i"(SUM_BLOCK / 8), "m"(*(const u8(*)[SUM_BLOCK])block));
	return sum;
}

/*
 * csum_partial_copy_nocheck() takes four instructions for each word. A string move, and a sum of
 * what that has just brought into the cache, take two. Memory is still read only once.
 */
static inline __wsum copy_and_sum(const void *from, void *to, u32 size)
{
	void *end = to + room_to_sum(size), *target = to, *at;
	const void *source = from;
	size_t words = size / 8;
	u64 sum = 0;

	if (size < SUM_BLOCK)
		return csum_partial_copy_nocheck(from, to, size);

	/* Zeros fill the last block up. The last eight bytes cover any part of a word. */
	for (at = to + words * 8; at < end; at += 8)
		WRITE_ONCE(*(u64 *)at, 0);
	asm volatile("rep movsq" : "+S"(source), "+D"(target), "+c"(words) : : "memory");
	memcpy(to + size - 8, from + size - 8, 8);

	for (at = to; at < end; at += SUM_BLOCK)
		sum = add_block(sum, at);
	return csum_add((__force __wsum)upper_32_bits(sum), (__force __wsum)lower_32_bits(sum));
}

#endif
