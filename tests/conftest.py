import os
from pathlib import Path

import pytest

# Tests do not use the user's own compilation cache. `pytest --cache-clear` empties theirs.
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parents[1] / ".pytest_cache" / "d")
# Most of the suite's time is compilation, which these flags shorten.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true"
)


@pytest.fixture(scope="session")
def deep_sea_agent():
    """Trained on the concave Deep Sea Treasure. Tests must not train it further."""
    import animat

    return animat.train("deep-sea-treasure-concave-v0", steps=4000, seed=0, gamma=0.99)
