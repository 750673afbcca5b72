"""What every family stands on: arguments, dtypes, indices, walking and the thread pool."""
