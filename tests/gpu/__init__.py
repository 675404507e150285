"""The checks that need a GPU. `run` starts them, with nothing but Python's standard library."""
