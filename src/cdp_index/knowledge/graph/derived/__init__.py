"""The part of the graph that follows from documents, memory and code, with no model."""
