"""Building a model from scans that have no labels (Gilani, Shafait and Mian, CVPR 2015)."""
