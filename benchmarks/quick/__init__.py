"""The quick suite: one aggregate score over short runs of six kinds of task."""
