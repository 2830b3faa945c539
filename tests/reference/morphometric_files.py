"""Two specimens of three landmarks, as Landmark Editor, NTSYSpc and other programs lay them out."""

import numpy as np

POINTS = np.array([[[1.5, 2, 3], [4, 5, 6], [7, 8, -9.25]], [[10, 11, 12], [np.nan] * 3, [16, 17, 18.5]]])
FIRST, SECOND = "1.5 2 3\n4 5 6\n7 8 -9.25\n", "1.0e+001 11 12\n9999 9999 9999\n16 17 18.5\n"
ROWS = FIRST.replace("\n", " "), SECOND.replace("\n", " ").replace("9999", "-77")
NUMBERS, NAMES = ("1", "2", "3"), ("n", "ex_l", "prn")
COLUMNS = " ".join(f"{name}_{axis}" for name in NAMES for axis in "xyz")
# File name -> its text, its ids and its names.
COHORTS = {
    "editor.dta": (
        f"'written by\n\n1 2L 9 1 9999 Dim=3\n\nscan 1\nscan 2\n\n{FIRST}\n{SECOND}",
        ["scan 1", "scan 2"],
        NUMBERS,
    ),
    "unmarked.dta": (f"1 2 9 1 9999 Dim=3\r\n\r\na\r\nb\r\n\r\n{FIRST}\r\n{SECOND}", ["a", "b"], NUMBERS),
    "labels.nts": (f'"a study\n1 2L 9L 1 -77 DIM=3\n101 102\n{COLUMNS}\n{ROWS[0]}\n{ROWS[1]}\n', ["101", "102"], NAMES),
    "begins.nts": (f"1 2b 9 1 DIM=3 -77\na {ROWS[0]}\nb {ROWS[1]}\n", ["a", "b"], NUMBERS),
    "bare.NTS": (f"1 2 9 0 DIM=3\n{FIRST}{SECOND.replace('9999', 'NA')}".replace(".", ","), ["1", "2"], NUMBERS),
}
# File name -> its text and its names. Each holds the second specimen.
SINGLE = {
    "editor.pts": ("Version 1.0\n3\nS000  1.0e+001  11  12\nC000-000 9999 9999 9999\nC000-001 16 17 18.5\n", NUMBERS),
    "named.pts": ("Version 1.0\n3\nNasion 10 11 12\nLex NA NA NA\nnose tip\t16\t17\t18.5\n", NAMES),
    "rows.nts": (f"1 3L 3 0\nn ex_l prn\n{SECOND}", NAMES),
}
