"""What is known of local repositories: their files (`freshness`), text (`text`) and definitions (`symbols`)."""
