"""The symbol tools of lgrep, with its arguments and result keys."""
