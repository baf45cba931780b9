"""One query to many backends and back: scope, plan, fan-out, merge, pages."""
