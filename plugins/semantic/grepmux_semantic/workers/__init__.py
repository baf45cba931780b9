"""Child processes for the work that would hold the gateway's interpreter lock."""
