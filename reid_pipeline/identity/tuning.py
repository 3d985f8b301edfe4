"""The constants that were chosen by trial, as docs/identity.md tells. Odds are natural logarithms.

None of them is a similarity or a travel time: what depends on the model or the site is measured there.
"""

# The clip quality at which a sighting shows half of what a perfect one would. Less than this in all is a stray box.
HALF_WEIGHT = 0.44

# The spread of one person's similarities, which tracks cannot show. It was about this for every model and scene tried.
OWN_SPREAD = 0.16

# The least spread of strangers' similarities, as a share of a person's own. Look-alikes are rare, but not as rare as
# a bell curve says.
LOOK_ALIKES = 0.22

# Beyond these log odds a cue grows only slowly, since no site is as regular as a bell curve.
# A tracker that held on through a meeting is worth as much, and so is a second on the very same spot of the floor.
SURE_ODDS = 4.0

# Whatever the site teaches starts from a broader guess, which is worth so many cases or people.
PRIOR_CASES = 4.0

# Log odds that a new id, or a change of id, has to overcome. Otherwise ids flicker, and a poor first clip makes one.
# Somebody of whom nothing can be made out is taken for a piece of a known person by the same odds.
LOYALTY = 1.1

# The most people for whom the directions that many share may count. Fewer than this cannot show what those are.
PEOPLE = 18

# Two cameras put one person's feet closer than this, and two people's seldom.
ARMS_LENGTH_M = 0.9

# First guesses, which the site replaces: the share of tracks that are returns, and the variance of people's embeddings.
RETURNING = 3 / 4
UNKNOWN_VARIANCE = 0.6
