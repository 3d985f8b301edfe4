"""The same stages on many machines. Ray places the work, and moves it when a node dies."""
