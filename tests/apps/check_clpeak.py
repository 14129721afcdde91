"""clpeak runs to its end. It checks no results, but prints the code of any call that fails."""

import re

from common import main, run


def whole() -> None:
    output = run("clpeak")
    assert "Kernel launch latency" in output and not re.search(r"\(-\d+\)", output)


if __name__ == "__main__":
    main({"whole": whole})
