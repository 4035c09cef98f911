"""The loop round a task's functions: its state, its step and its reset. It knows no task."""
