"""The worker that runs Python backends. It needs Python 3.8, NumPy and the framework under test."""
