import subprocess
import sys

NICENESS = 10  # for work that gives way: a tenth of a busy core, where at 19 it would all but stop


def start_role(role: str, *descriptors: int) -> subprocess.Popen[bytes]:
    """Start the module of that name in roles/, as a process that ends when this one does."""
    return subprocess.Popen(
        # -P: a folder named `lobby` in the researcher's own directory must not shadow ours.
        [sys.executable, "-P", "-m", f"{__package__}.child", role, *map(str, descriptors)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,  # only banners; logs go to standard error
        pass_fds=descriptors,
        start_new_session=True,
    )
