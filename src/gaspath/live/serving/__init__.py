"""One process that follows every unit under a folder: all of `serve` but its pages."""
