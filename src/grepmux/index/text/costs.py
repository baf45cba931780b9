"""Whether the index is quicker than a scan, where a sweep has to come first. A scan uses all cores, a sweep one."""

from grepmux.kit.workers import usable_cores

# In microseconds of one core. Only their ratios matter.
_SCAN_A_FILE = 12.0
_SCAN_A_BYTE = 0.0004
_SWEEP_A_FILE = 6.0
_LOAD_A_FILE = 3.0
_FIXED = 10_000
_MAX_SCAN_THREADS = 8


def sweep_pays(files: int, size: int, *, loaded: bool = True) -> bool:
    scan = (files * _SCAN_A_FILE + size * _SCAN_A_BYTE) / min(usable_cores(), _MAX_SCAN_THREADS)
    return _FIXED + files * (_SWEEP_A_FILE + (0 if loaded else _LOAD_A_FILE)) < scan
