"""Which names each file defines, and the cache of parses behind that."""
