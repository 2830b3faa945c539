"""The outer skin of a head in a CT or MR volume, with no setting.

On cells of about 2 mm: `padding` finds what lies outside the field of view, `levels` tells tissue from air, and
`solid` makes one closed head of it. `surface` then meshes the cells near that head's boundary and moves each vertex
to where the voxels put the skin, and `pieces` drops
what is not skin. The values may have any unit and offset.
"""
