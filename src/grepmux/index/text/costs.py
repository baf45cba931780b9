"""Whether the index is quicker than a scan, where a sweep has to come first. A scan uses all cores, a sweep one."""

from grepmux.kit.workers import usable_cores

# In microseconds of one core. Only their ratios matter.
_SCAN_A_FILE = 12.0
_SCAN_A_BYTE = 0.0004
_LIST_A_FILE = 7.0
_STAT_A_FILE = 4.0
_LOAD_A_FILE = 2.0
_FIXED = 10_000
_MAX_SCAN_THREADS = 8


def sweep_pays(files: int, size: int, *, loaded: bool = True) -> bool:
    threads = min(usable_cores(), _MAX_SCAN_THREADS)
    # A command has to load the index, but it lists the files before a scan as well.
    sweep = files * (_STAT_A_FILE + (_LIST_A_FILE / threads if loaded else _LOAD_A_FILE))
    return _FIXED + sweep < (files * _SCAN_A_FILE + size * _SCAN_A_BYTE) / threads
