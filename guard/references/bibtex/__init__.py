"""The one BibTeX reader, for replies and files: text to blocks, a block to its values, and those to fields."""
