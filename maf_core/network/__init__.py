"""The network of the paper's Figure 2, one module to a file."""
