"""From a question to the best files, and the best lines in each."""
