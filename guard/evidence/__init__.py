"""Known records, and how a written field is compared with one."""
