"""Values to text or JSON, within a budget. Nothing here searches or reads."""
