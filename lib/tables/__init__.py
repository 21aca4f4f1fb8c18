"""A file or a frame becomes typed columns, metadata and scores."""

import os
import sys

if sys.platform == "linux":
    import resource

    # Arrow's own allocator reserves a gigabyte of addresses at once, all of which `ulimit -v` counts.
    # Arrow reads this variable once, so it has to be set before pandas is imported.
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
