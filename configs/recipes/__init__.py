"""The recipes that ship with `maf train`."""
