"""One module for each family of operators. Modules whose names start with "_" hold shared code."""
