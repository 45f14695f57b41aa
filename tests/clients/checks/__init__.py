"""Each check runs one list against repogate, and gives a verdict for each line."""
