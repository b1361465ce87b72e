"""Histograms of oriented gradients."""

import cv2


def create_hog(size: tuple[int, int], *, cell_px: int, bin_count: int) -> cv2.HOGDescriptor:
    """Create a descriptor for crops of `size` (width, height), with blocks of 2x2 cells at a stride of one cell.

    Enrolled people and the shipped weights depend on these parameters, so none is left to OpenCV's defaults, which
    change between releases. Gradients are signed: a brow that is darker than the skin differs from a lighter one.
    """
    cell_size = (cell_px, cell_px)
    return cv2.HOGDescriptor(
        size,
        (2 * cell_px, 2 * cell_px),
        cell_size,
        cell_size,
        bin_count,
        _derivAperture=1,
        _winSigma=-1,
        _histogramNormType=cv2.HOGDescriptor_L2Hys,
        _L2HysThreshold=0.2,
        _gammaCorrection=False,
        _signedGradient=True,
    )
