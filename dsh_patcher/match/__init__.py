"""From a design picture to CSS edits: propose an edit, draw it, and keep it if its difference is gone."""
