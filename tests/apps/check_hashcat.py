"""hashcat passes its self-tests, and recovers a made-up password from hashes that are made here."""

import crypt
import hashlib
from functools import partial
from pathlib import Path

from common import AS_GPU, main, run

PASSWORD = "lava42"


def recover(mode: int, digest: str, *options: str) -> None:
    Path("hash").write_text(digest + "\n")
    private = {"HOME": str(Path.cwd()), "XDG_DATA_HOME": str(Path.cwd())}
    # --force lets hashcat use a driver that it does not know.
    fixed = ["--force", "--backend-ignore-cuda", "--backend-ignore-hip", "-D1,2", "--potfile-disable", "-a3"]
    output = run("hashcat", *fixed, f"-m{mode}", *options, "hash", "lava?d?d", env=AS_GPU | private)
    assert f"{digest}:{PASSWORD}" in output and "self-test failed" not in output


if __name__ == "__main__":
    md5, sha256 = (hashlib.new(name, PASSWORD.encode()).hexdigest() for name in ("md5", "sha256"))
    bcrypt = crypt.crypt(PASSWORD, crypt.mksalt(crypt.METHOD_BLOWFISH, rounds=16))
    main(
        {
            "md5": partial(recover, 0, md5),
            "md5_optimised": partial(recover, 0, md5, "-O"),
            "sha256": partial(recover, 1400, sha256),
            "sha256_optimised": partial(recover, 1400, sha256, "-O"),
            "bcrypt": partial(recover, 3200, bcrypt),
        }
    )
