/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
SECTIONS {
	.gcov_info 0 : {
		covered_objects = .;
		*(.gcov_info)
		covered_objects_end = .;
	}
}
