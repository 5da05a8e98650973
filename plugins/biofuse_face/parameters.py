"""The face matcher's tuned constants, each with its unit and its source."""

#: Least confidence of a detection, and the overlap at which two are one face. OpenCV Zoo's.
CONFIDENCE, OVERLAP = 0.6, 0.3
#: Pixels along the longer side at which a photo is searched, and once more if that finds nothing.
#: YuNet sees faces of about 10 to 300 pixels.
SIDES, LAST_RESORT_SIDE = (288, 720), 1600
#: Pixels that a wider face is scaled down to before it is aligned. Chosen, to avoid aliasing.
ALIGNED_FACE_WIDTH = 160
#: How many times the next face's weight the chosen one must have. Chosen on LFW.
DOMINANCE = 1.8
#: Distance from the centre, as a share of the photo, at which a face's weight falls to 1/e. Chosen.
CENTRE_RADIUS = 0.3
