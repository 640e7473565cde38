"""The further dissimilarities g_i of the measure.

To add one, write a subclass of `Aspect` here, and give it a name in `registry.BUILT_IN`.
Another package uses `clad_search.aspects` and an entry point instead.
"""
