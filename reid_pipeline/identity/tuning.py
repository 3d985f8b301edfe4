"""The constants that were chosen by trial, as docs/identity.md tells. Odds are natural logarithms.

None of them is a similarity or a travel time: what depends on the model or the site is measured there.
"""

import math

# A camera's cast is shrunk as if this many more people had shown none, since the first few are mostly themselves.
UNSEEN_PEOPLE = 2.0

# The clip quality at which a sighting shows half of what a perfect one would. Less than this in all is a stray box.
HALF_WEIGHT = 0.4

# The spread of one person's similarities, which tracks cannot show. It was about this for every model and scene tried.
OWN_SPREAD = 0.16

# Beyond these log odds a cue grows only slowly, since no site is as regular as a bell curve.
SURE_ODDS = 5.0

# A learnt share starts from a broader one that is worth so many cases.
PRIOR_CASES = 6.0

# Log odds that the tracker held on through a meeting.
SAME_TRACK = 3.5

# Log odds that somebody of whom nothing can be made out is a piece of a known person, and not a visitor.
GLIMPSE_ODDS = 1.2

# Log odds that a new id, or a change of id, has to overcome. Otherwise ids flicker, and a poor first clip makes one.
LOYALTY = math.log(2)

# The most people for whom the directions that many share may count. Fewer than this cannot show what those are.
PEOPLE = 20

# Two cameras put one person's feet closer than this, and two people's seldom.
ARMS_LENGTH_M = 0.9

# Log odds for a moment on the very same spot. About 8 spots fit in a small shared view.
SAME_SPOT = math.log(8)

# First guesses, which the site replaces: the share of tracks that are returns, and the variance of people's embeddings.
RETURNING = 3 / 4
UNKNOWN_VARIANCE = 0.6
