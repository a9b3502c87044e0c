/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Read-only text files in debugfs. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

struct text_file {
	void (*show)(struct seq_file *out, struct text_file *file);
};

static int text_file_show(struct seq_file *out, void *unused)
{
	struct text_file *file = out->private;

	file->show(out, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(text_file);

TYPE(struct text_file);
FUNC(debugfs_create_dir);
FUNC(debugfs_lookup);
FUNC(debugfs_remove);
FUNC(dput);
FUNC(seq_printf);
SHIM(struct dentry *, debugfs_create_text, const char *name, struct dentry *parent,
     struct text_file *file)
{
	return debugfs_create_file(name, 0444, parent, file, &text_file_fops);
}
