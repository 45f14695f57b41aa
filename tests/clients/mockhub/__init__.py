"""A mock GitHub that real gh, git and git-lfs work against. It shares no code with the proxy."""
