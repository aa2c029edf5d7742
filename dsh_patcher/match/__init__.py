"""`match`: reads a design and a page by the same measures, and lists where they differ."""
