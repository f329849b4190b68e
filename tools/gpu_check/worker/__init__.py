"""The tasks that need PyTorch. Each has a process of its own, in a Python that has it."""
