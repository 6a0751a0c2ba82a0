"""Kernels check no index, so those that read a model file's arrays begin by checking that their shapes agree."""

from gapfit.kernels.compile import helper


@helper
def agree(shapes_agree: bool) -> None:
    if not shapes_agree:
        raise ValueError("A kernel was given arrays that do not fit together.")
