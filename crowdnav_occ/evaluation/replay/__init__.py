"""A recording through the pipeline, into a report."""
