"""Keeping freed memory for the next update or shard."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# glibc reads these only as a process starts. Huge pages save most page faults. Its caches of small blocks would keep
# the large free ones between them from joining, and the heap would grow from update to update.
TUNABLES_FOR_TENSORS = "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel at once, and the next round would then fault them all in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def release_freed_memory() -> None:
    """For when the rounds are over, and what comes next is too large to reuse their blocks."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
