"""The points that SlimPose predicts for an organ, in the order of its output."""

# The paper's seven: three on a stem, four on a leaf.
ROOT, TOP, EAR, COLLAR, ANGLE_POINT, HIGHEST, TIP = range(7)
# Then points between an organ's ends, evenly spaced along it in the image.
INNER = tuple(range(7, 17))
POINT_COUNT = 17

STEM_CURVE = [ROOT, *INNER, TOP]
LEAF_CURVE = [COLLAR, *INNER, TIP]

# An inner point that slides along its organ still lies on the curve, so that error counts less.
SLIDE_SHARE = 0.4

# The dense maps: stem axes, midribs, the axes of ears, and where each uppermost ear joins.
STEM_MAP, LEAF_MAP, EAR_MAP, JOINT_MAP = range(4)
# Tassels' axes, flag leaves' collars, stems' tops and leaves' tips. Older weights lack them.
TASSEL_MAP, FLAG_MAP, TOP_MAP, TIP_MAP = range(4, 8)
MAP_COUNT = 8
RIDGE_STRIDE = 2
