"""The statistical facial feature model of Zhao, Dellandréa, Chen and Kakadiaris (2011), and its occlusion classes."""
