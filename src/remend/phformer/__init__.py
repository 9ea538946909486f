"""PHFormer as published, and its successor that solves for poses from matched proxies."""
