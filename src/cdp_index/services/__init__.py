"""The parts of the Python API that join several features."""
