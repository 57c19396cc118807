"""From rows of data to a kernel matrix. Start with `evaluator`, and then read `routes`."""
