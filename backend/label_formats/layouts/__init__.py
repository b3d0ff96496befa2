"""One reader for each layout of label file. Each has the type `source.LayoutReader`."""
