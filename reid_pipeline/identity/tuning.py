"""The constants that were chosen by trial, as docs/identity.md tells. Odds are natural logarithms.

None of them is a similarity: what depends on the model or the site is measured there, in calibration.py.
"""

# A camera's cast is shrunk as if this many more people had shown none, since the first few are mostly themselves.
UNSEEN_PEOPLE = 4.0

# What one change along a track adds to the noise in its direction. More would also flatten what tells people apart.
WHITENING = 0.7

# The clip quality at which a sighting shows half of what a perfect one would.
HALF_WEIGHT = 0.25

# It is added to strangers' spread of similarities, since no site is as regular as a bell curve.
MODEL_ERROR = 0.05

# Some strangers dress alike: the log odds of it, and how alike they are as a share of a person's own likeness.
LOOK_ALIKES = -3.5
LIKENESS = 0.6

# Log odds for a return beyond the site's own rate, since regulars return more often than their last visit suggests.
RETURNING = 0.3

# Log odds that the tracker held on through a meeting.
SAME_TRACK = 3.0

# The weight of being in two cameras at once, against how seldom look-alikes are.
AT_ONCE = 5.0

# Log odds that somebody who was hardly seen is a piece of another person, and not a visitor.
GLIMPSE_ODDS = 2.0
