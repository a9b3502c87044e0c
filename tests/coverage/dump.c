// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Appends a module's gcov counters to a file when it unloads, or fails to load. Each object is a
 * padded path, then the contents of that .gcda file, which end with a zero word.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/string.h>

#define DUMP_PATH "/run/coverage"
#define PATH_BYTES 512

#define GCDA_MAGIC 0x67636461
#define TAG_FUNCTION 0x01000000
#define TAG_ARCS 0x01a10000
#define COUNTER_KINDS (__GNUC__ >= 14 ? 9 : 8)

/* As GCC 12 and later lay them out. Only the first kind of counter, arcs, is in use. */
struct covered_function {
	const void *owner;
	u32 identity[3];
	struct {
		u32 count;
		const u64 *values;
	} arcs;
};

struct covered_object {
	u32 version;
	const void *next;
	u32 stamp;
	u32 checksum;
	const char *path;
	const void *merge[COUNTER_KINDS];
	u32 function_count;
	const struct covered_function *const *functions;
};

extern const struct covered_object *const covered_objects[], *const covered_objects_end[];
/* The module's own, under other names. The KUnit module has neither. */
int covered_init(void) __weak;
void covered_exit(void) __weak;

/* Every object names it, and only libgcov would call it. */
const char __gcov_merge_add;

static struct file *output;
static u8 pending[SZ_64K];
static size_t pending_bytes;

static void flush(void)
{
	kernel_write(output, pending, pending_bytes, &output->f_pos);
	pending_bytes = 0;
}

static void put(const void *data, size_t bytes)
{
	if (pending_bytes + bytes > sizeof(pending))
		flush();
	memcpy(pending + pending_bytes, data, bytes);
	pending_bytes += bytes;
}

static void put_record(u32 tag, const void *data, u32 bytes)
{
	put(&tag, sizeof(tag));
	put(&bytes, sizeof(bytes));
	put(data, bytes);
}

static void put_object(const struct covered_object *object)
{
	const u32 header[] = {GCDA_MAGIC, object->version, object->stamp, object->checksum};
	const u32 end = 0;
	char path[PATH_BYTES];
	u32 index;

	strscpy_pad(path, object->path, sizeof(path));
	put(path, sizeof(path));
	put(header, sizeof(header));
	for (index = 0; index < object->function_count; index++) {
		const struct covered_function *function = object->functions[index];
		u32 bytes;

		if (!function || function->owner != object)
			continue;
		bytes = function->arcs.count * sizeof(u64);
		if (!memchr_inv(function->arcs.values, 0, bytes))
			continue;
		put_record(TAG_FUNCTION, function->identity, sizeof(function->identity));
		put_record(TAG_ARCS, function->arcs.values, bytes);
	}
	put(&end, sizeof(end));
}

static void dump(void)
{
	const struct covered_object *const *object;

	output = filp_open(DUMP_PATH, O_WRONLY | O_CREAT | O_APPEND, 0644);
	if (IS_ERR(output)) {
		pr_warn("cannot open " DUMP_PATH ": %pe\n", output);
		return;
	}
	for (object = covered_objects; object < covered_objects_end; object++)
		put_object(*object);
	flush();
	filp_close(output, NULL);
}

static int __init init_then_dump_on_failure(void)
{
	int code = covered_init ? covered_init() : 0;

	if (code)
		dump();
	return code;
}
module_init(init_then_dump_on_failure);

static void __exit exit_then_dump(void)
{
	if (covered_exit)
		covered_exit();
	dump();
}
module_exit(exit_then_dump);
