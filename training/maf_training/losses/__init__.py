"""The objective of Eq. 5, term by term."""
