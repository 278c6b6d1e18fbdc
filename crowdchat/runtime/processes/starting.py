import os
import subprocess
import sys
from contextlib import suppress

NICENESS = 10  # for work that gives way: a tenth of a busy core, where at 19 it would all but stop


def start_role(role: str, *descriptors: int, is_held: bool = False) -> subprocess.Popen[bytes]:
    """Start the module of that name in roles/, as a process that ends when this one does.

    One that `is_held` only loads its code until it is released.
    """
    process = subprocess.Popen(
        # -P: a folder named `lobby` in the researcher's own directory must not shadow ours.
        [sys.executable, "-P", "-m", f"{__package__}.child", role, *map(str, descriptors)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,  # only banners; logs go to standard error
        pass_fds=descriptors,
        start_new_session=True,
    )
    if not is_held:
        release(process)
    return process


def release(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):  # whoever watches it will find it dead
        os.write(process.stdin.fileno(), b"\n")
