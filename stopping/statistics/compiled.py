"""The one way in which kernels are compiled."""

from numba import njit

# With NumPy's error model a zero denominator gives NaN or infinity, as it does in the rules.
# numba notices edits only in a kernel's own file, so kernels call none from other files.
kernel = njit(cache=True, error_model="numpy")
# Free to add in any order, which lets the processor add several numbers at once.
summing_kernel = njit(cache=True, error_model="numpy", fastmath={"reassoc"})
