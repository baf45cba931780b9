"""One search, from a query to a page: plan, gather, merge, survey, rank, page, lines, fill. `pipeline` runs them."""
