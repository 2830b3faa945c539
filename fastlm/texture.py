"""The images that colour a scan."""


class Texture:
    """UV-mapped images, decoded when they are first used."""
