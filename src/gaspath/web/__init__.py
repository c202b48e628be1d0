"""The pages of `serve`. They read from the store, and write only to unit files."""
